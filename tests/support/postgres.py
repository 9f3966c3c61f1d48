"""A real PostgreSQL with pgvector on loopback, started at most once a session."""

import atexit
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

PASSWORD = "fictional-Pa55"


class Postgres:
    def __init__(self, binaries):
        self._binaries = binaries
        # Not under pytest's folders, which only their owner may enter.
        self._folder = Path(tempfile.mkdtemp(prefix="ward-pg-"))
        self._account = {}
        if os.name == "posix" and os.geteuid() == 0:  # PostgreSQL refuses to run as root
            import pwd

            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]

    def start(self):
        (self._folder / "password").write_text(PASSWORD)
        (self._folder / "password").chmod(0o644)
        options = "-U ward -A scram-sha-256 --pwfile password -E UTF8 --no-locale --no-sync"
        self._run("initdb", "-D", "data", *options.split())
        with (self._folder / "data/postgresql.conf").open("a") as settings:
            settings.write(
                f"listen_addresses = '127.0.0.1'\nport = {self.port}\n"
                "unix_socket_directories = ''\nfsync = off\nshared_buffers = 16MB\n"
            )
        self._run("pg_ctl", "-D", "data", "-l", "log", "--wait", "start")

    def stop(self):
        if (self._folder / "data/postmaster.pid").exists():
            self._run("pg_ctl", "-D", "data", "-m", "immediate", "--wait", "stop")
        shutil.rmtree(self._folder)

    def url(self, database="postgres"):
        return f"postgresql://ward:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of an empty database that has the vector extension."""
        name = f"db_{secrets.token_hex(4)}"
        execute(self.url(), f"CREATE DATABASE {name}")
        execute(self.url(name), "CREATE EXTENSION vector")
        return self.url(name)

    def _run(self, program, *arguments):
        command = [self._binaries / program, *arguments]
        done = subprocess.run(
            command, cwd=self._folder, capture_output=True, text=True, **self._account
        )
        assert done.returncode == 0, done.stdout + done.stderr


def execute(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def running_postgres():
    """The session's server. Skips the calling test where there is none to start."""
    server = _start()
    if isinstance(server, str):
        # Whoever names the binaries expects the tests to run.
        (pytest.fail if os.environ.get("WARD_TEST_POSTGRES_BIN") else pytest.skip)(server)
    return server


@cache
def _start():
    initdb = shutil.which("initdb", path=os.environ.get("WARD_TEST_POSTGRES_BIN") or None)
    if initdb is None:
        return "needs PostgreSQL with pgvector: set WARD_TEST_POSTGRES_BIN to the folder of initdb"
    server = Postgres(Path(initdb).resolve().parent)
    atexit.register(server.stop)
    server.start()
    if not execute(server.url(), "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"):
        return f"the PostgreSQL of {initdb} lacks the pgvector extension"
    return server


@pytest.fixture(scope="session")
def postgres():
    return running_postgres()
