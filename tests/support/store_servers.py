"""Real Chroma, Milvus Lite and OpenSearch servers on loopback, each started once a session."""

import atexit
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import httpx
import pytest

START_SECONDS = 240
# The frameworks' clients ping every ten seconds. Milvus allows that, but Milvus Lite's server
# hangs up, which would fail whichever test connects at that moment.
MILVUS_LITE_ALLOWING_PINGS = """
import grpc
from milvus_lite.cmdline import main

server = grpc.server
pings = [("grpc.keepalive_permit_without_calls", 1), ("grpc.http2.max_ping_strikes", 0)]
grpc.server = lambda pool, options: server(pool, options=[*options, *pings])
main()
"""


@cache
def chroma_server():
    folder, port = _new_folder(), _free_port()
    command = [_script("chroma"), "run", "--path", folder, "--host", "127.0.0.1", "--port", port]
    url = f"http://127.0.0.1:{port}"
    _start(command, folder, lambda: _answers(f"{url}/api/v2/heartbeat"), ANONYMIZED_TELEMETRY="0")
    return url


@cache
def milvus_server():
    folder, port = _new_folder(), _free_port()
    pytest.importorskip("milvus_lite")
    command = [sys.executable, "-c", MILVUS_LITE_ALLOWING_PINGS, "server", "--data-dir", "data"]
    _start([*command, "--host", "127.0.0.1", "--port", port], folder, lambda: _listens(port))
    return f"http://127.0.0.1:{port}"


@cache
def opensearch_server():
    named = os.environ.get("WARD_TEST_OPENSEARCH_BIN")
    if not (program := shutil.which("opensearch", path=named or None)):
        # Whoever names the folder expects the tests to run.
        (pytest.fail if named else pytest.skip)(
            "needs OpenSearch: set WARD_TEST_OPENSEARCH_BIN to the folder of its program"
        )
    folder, port, home = _new_folder(), _free_port(), Path(program).resolve().parents[1]
    # The server writes into its own folder, so it gets one that links to the installed one.
    for name in ("agent", "lib", "modules"):
        (folder / name).symlink_to(home / name)
    for name in ("bin", "config"):
        shutil.copytree(home / name, folder / name)
    for name in ("logs", "plugins", "tmp"):
        (folder / name).mkdir()
    (folder / "config/opensearch.yml").write_text(
        f"network.host: 127.0.0.1\nhttp.port: {port}\ntransport.port: {_free_port()}\n"
        "discovery.type: single-node\ncluster.routing.allocation.disk.threshold_enabled: false\n"
    )
    java = Path(shutil.which("java", path=named or None) or shutil.which("java")).resolve()
    url = f"http://127.0.0.1:{port}"
    _start(
        [folder / "bin/opensearch"],
        folder,
        lambda: _answers(f"{url}/_cluster/health"),
        account=_unprivileged(folder),
        OPENSEARCH_JAVA_HOME=str(java.parents[1]),
        OPENSEARCH_JAVA_OPTS="-Xms256m -Xmx256m -XX:TieredStopAtLevel=1",
        OPENSEARCH_TMPDIR=str(folder / "tmp"),
    )
    return url


def _start(command, folder, is_ready, account=None, **variables):
    with (folder / "output").open("wb") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env={**os.environ, **variables},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            **(account or {}),
        )
    atexit.register(process.wait)
    atexit.register(process.kill)
    deadline = time.monotonic() + START_SECONDS
    while not is_ready():
        alive = process.poll() is None and time.monotonic() < deadline
        assert alive, (folder / "output").read_text()
        time.sleep(0.2)


def _script(name):
    folders = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return shutil.which(name, path=folders) or pytest.skip(f"needs the program {name}")


def _new_folder():
    # Not under pytest's folders, which only their owner may enter.
    folder = Path(tempfile.mkdtemp(prefix="ward-server-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _unprivileged(folder):
    """OpenSearch refuses to run as root."""
    if os.geteuid() != 0:
        return None
    import pwd

    nobody = pwd.getpwnam("nobody")
    for path in (folder, *folder.rglob("*")):
        os.chown(path, nobody.pw_uid, nobody.pw_gid, follow_symlinks=False)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False
