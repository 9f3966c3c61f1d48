import pytest

from support.audits import articles, mark
from ward_plugins.owner.keys import Key, save_key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.opening import home_ledger_path


@pytest.fixture
def seeded_key(home):
    """So that a test of chance outcomes gives the same result on every run."""
    key = Key("acme", bytes(range(32)))
    save_key(key)
    Ledger.create(home_ledger_path(key.name), key.fingerprint)
    return key


@pytest.fixture
def originals():
    return articles(5)


@pytest.fixture
def marked(seeded_key, originals):
    return mark(originals, seeded_key)
