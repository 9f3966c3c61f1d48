import pytest

from support.tiny_lm import save_tokenizer, tiny_model
from ward_plugins.owner.keys import Key, save_key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.opening import home_ledger_path


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """A tiny model and its tokenizer."""
    path = tmp_path_factory.mktemp("tiny")
    save_tokenizer(path)
    tiny_model().save_pretrained(path)
    return str(path)


@pytest.fixture
def owner():
    """A fixed key, so that statistical assertions repeat."""
    return Key("acme", bytes(range(32)))


@pytest.fixture
def saved_owner(owner):
    """That key as the only one in WARD_HOME."""
    save_key(owner)
    Ledger.create(home_ledger_path(owner.name), owner.fingerprint)
