import codecs
import shutil

import pytest

from support.marks import FIXED_KEY, drawn, prose
from support.paths import ROOT
from ward_plugins import WardError, new_key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.ledger.documents import DocumentLog
from ward_plugins.owner.ledger.merging import merge_ledger
from ward_plugins.owner.opening import open_ledger
from ward_plugins.owner.stamps import check_stamp, write_stamp

SAMPLES = ROOT / "tests/samples/v2/keys"


def test_only_a_ledger_that_has_seen_the_stamp_passes(key, tmp_path):
    with open_ledger(key) as ledger:
        assert not check_stamp(tmp_path, key, ledger)
        first = write_stamp(tmp_path, key, ledger).read_bytes()
        assert write_stamp(tmp_path, key, ledger).read_bytes() == first
        ledger.copy_to(tmp_path / "old")
        ledger.add(drawn(prose(0)))
        assert check_stamp(tmp_path, key, ledger)
        write_stamp(tmp_path, key, ledger)
        with Ledger(tmp_path / "old") as old:
            with pytest.raises(WardError, match="is older"):
                check_stamp(tmp_path, key, old)
            merge_ledger(old, ledger.path)
            assert check_stamp(tmp_path, key, old)
        with pytest.raises(WardError, match="was marked with the key"):
            check_stamp(tmp_path, new_key("other"), ledger)


def test_a_stamp_as_it_may_be_saved_or_served(key, tmp_path):
    with open_ledger(key) as ledger:
        path = write_stamp(tmp_path, key, ledger)
        content = path.read_bytes()
        path.write_bytes(codecs.BOM_UTF8 + content.replace(b"\n", b"\r\n"))
        assert check_stamp(tmp_path, key, ledger)
        for other in (b"", b"<html>Not found</html>", b"\xff", content.replace(b":1,", b":2,")):
            path.write_bytes(other)
            with pytest.raises(WardError, match="not a stamp"):
                check_stamp(tmp_path, key, ledger)


def test_the_frozen_stamp_and_version_2_ledger(tmp_path):
    (tmp_path / ".well-known").mkdir()
    shutil.copy(SAMPLES / "ward.stamp", tmp_path / ".well-known")
    with Ledger(shutil.copyfile(SAMPLES / "ledger.sqlite", tmp_path / "ledger")) as ledger:
        assert check_stamp(tmp_path, FIXED_KEY, ledger)
        again = write_stamp(tmp_path, FIXED_KEY, ledger)
        assert again.read_bytes() == (SAMPLES / "ward.stamp").read_bytes()
        (document,), (page,) = DocumentLog(ledger).documents(), DocumentLog(ledger).published()
        assert document.work == ("a.md", "A page", "https://acme.example/a", "2026-01-02")
        assert [each.record.id for each in ledger.trace(page.text)] == [
            each.record for each in document.holdings
        ]
        assert len(document.holdings) == 2
