import random
from types import SimpleNamespace

import pytest
from hypothesis import settings

from ward_plugins.owner import keys
from ward_plugins.owner.opening import new_key

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Files with real models go first, so that no worker is left alone with one at the end."""
    slow = {item.path for item in items if item.get_closest_marker("models")}
    items.sort(key=lambda item: item.path not in slow)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """New keys follow from the test's name, so that a failure can be repeated."""
    keys.secrets = SimpleNamespace(token_bytes=random.Random(item.nodeid).randbytes)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty WARD_HOME, so that no test can touch a developer's own keys."""
    path = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("WARD_HOME", str(path))
    for name in ("WARD_KEY", "WARD_LEDGER", "WARD_API_KEY", "WARD_MARK_API_KEY", "WARD_DEBUG"):
        monkeypatch.delenv(name, raising=False)
    return path


@pytest.fixture
def key(home):
    return new_key("acme")
