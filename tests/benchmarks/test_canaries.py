import pytest
from benchmarks.canaries import OWNERS, written_canaries

from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger


@pytest.mark.parametrize("owner", [0, OWNERS - 1])
def test_stored_pages_get_other_names_under_another_key(owner, tmp_path):
    pages = []
    for secret in (b"a" * 32, b"b" * 32):
        key = Key("owner", secret)
        Ledger.create(ledger := tmp_path / key.fingerprint, key.fingerprint)
        pages.append([each.text for each in written_canaries(owner, key, ledger)])
    for one, other in zip(*pages, strict=True):
        paragraphs = zip(one.split("\n\n"), other.split("\n\n"), strict=True)
        assert sum(a != b for a, b in paragraphs) == 1
