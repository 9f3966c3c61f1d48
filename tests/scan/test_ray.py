"""On a real Ray, started on loopback by the product itself."""

import json
import os
import signal
import sys

import psutil
import pytest
from typer.testing import CliRunner

from support.scan_text import corpus, distractors, marked, publish
from ward_plugins import WardError, cluster
from ward_plugins.cli.scan import app
from ward_plugins.scan import examining
from ward_plugins.scan.assembly import batches


@pytest.fixture(scope="module", autouse=True)
def ray():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RAY_ADDRESS", raising=False)
        with cluster.ray_session() as ray:
            ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
            yield ray


class DiesOnce:
    """Kills its own worker the first time that any worker is given a batch."""

    def __init__(self, function, flag):
        self.function, self.flag, self.readings = function, flag, function.readings

    def __call__(self, batch):
        try:
            self.flag.touch(exist_ok=False)
        except FileExistsError:
            return self.function(batch)
        os.kill(os.getpid(), signal.SIGKILL)


class CountsCalls:
    calls = 0

    def __call__(self, batch):
        self.calls += 1
        return batch, os.getpid(), self.calls


def test_a_private_ray_listens_on_loopback_and_runs_no_api_server(ray):
    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
    commands = []
    for child in psutil.Process().children():
        if child.status() != psutil.STATUS_ZOMBIE:
            commands.append(child.cmdline())
            listening = {c.laddr.ip for c in child.net_connections() if c.status == "LISTEN"}
            assert listening <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert any(command[0].endswith("raylet") for command in commands)
    assert not any(part.endswith("dashboard.py") for command in commands for part in command)


def test_results_keep_their_order_and_a_worker_keeps_its_function(monkeypatch):
    monkeypatch.setattr(cluster, "_WAVE_PER_CPU", 3)
    results = list(cluster.map_on_ray(CountsCalls(), iter(range(14))))
    assert [batch for batch, _, _ in results] == list(range(14))
    assert len({(pid, calls) for _, pid, calls in results}) == 14


def test_a_scan_that_loses_a_worker_equals_a_local_one(monkeypatch, tmp_path):
    monkeypatch.setattr(batches, "BATCH_BYTES", 20_000)
    chunks = corpus({"a": marked(1), **distractors(12)}) + corpus({"b": marked(2)}, source=None)
    index = tmp_path / "index.jsonl"
    index.write_text("".join(json.dumps(chunk._asdict()) + "\n" for chunk in chunks))
    owner = publish(tmp_path / "owners", "acme", {"o": distractors(1)["other-0"]})

    def report(*options):
        arguments = [str(index), "--owners", str(owner), "--format", "json", *options]
        return {**json.loads(CliRunner().invoke(app, arguments).stdout), "scanned_at": None}

    local = report()
    counter, flag = examining.BatchCounter, tmp_path / "died"
    monkeypatch.setattr(examining, "BatchCounter", lambda *a, **k: DiesOnce(counter(*a, **k), flag))
    assert report("--ray") == local
    assert flag.exists() and {f["source"][0] for f in local["findings"]} == {"a", "b", "o"}


def test_a_batch_that_always_kills_its_worker_is_an_error(monkeypatch):
    monkeypatch.setattr(cluster, "RETRIES", 0)
    with pytest.raises(WardError, match="died"):
        list(cluster.map_on_ray(lambda _: os.kill(os.getpid(), signal.SIGKILL), [0]))


def test_an_error_in_a_worker_arrives_as_itself():
    def refuse(batch):
        raise WardError(f"Batch {batch} is bad.")

    with pytest.raises(WardError, match=r"^Batch 7 is bad\.$"):
        list(cluster.map_on_ray(refuse, [7]))
