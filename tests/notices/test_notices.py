import hashlib
import json
import shutil

import pytest
import typer
from tokenizers import Tokenizer, models, pre_tokenizers
from typer.testing import CliRunner

from support.paths import V1
from support.scan_text import SCHEME, corpus, marked, marked_by_default, notice_of, plain
from ward_plugins import Notice, Scheme, WardError, new_key, scan_index
from ward_plugins.cli.notice import notice as notice_command
from ward_plugins.core.colours import Palette
from ward_plugins.core.windows import WindowReader
from ward_plugins.notices import fetching
from ward_plugins.notices.saved import notices_folder
from ward_plugins.notices.scopes import place_in_scope
from ward_plugins.owner.keys import key_path
from ward_plugins.owner.opening import open_ledger

SAMPLES = V1
TOKENS = {"unit": "tokens", "h": 2, "tokenizer": "a/b", "tokenizer_fingerprint": "0" * 32}


def write_notice(*arguments):
    app = typer.Typer()
    app.command()(notice_command)
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


def test_a_written_notice_finds_the_owners_text_and_holds_no_secret(key, tmp_path):
    path = tmp_path / "site" / "ward.json"
    write_notice("acme", "-o", path, "--contact", "a@acme.example", "--owner", "Acme Ltd")
    assert not any(s.hex() in path.read_text() for s in (key.secret, key.draw_key))
    report = scan_index([marked_by_default(1, key)], path, use_home=False)
    (finding,) = report.findings
    assert (finding.owner, finding.contact, finding.verified) == (
        "Acme Ltd",
        "a@acme.example",
        False,
    )
    assert finding.notice_sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    assert json.loads(write_notice().stdout)["owner"] == "acme"


def test_writing_replaces_only_a_notice(key, tmp_path):
    for _ in range(2):
        assert write_notice("-o", tmp_path / "n.json").exit_code == 0
    with pytest.raises(WardError, match="holds a key"):
        write_notice("-o", key_path("acme"))
    assert key.export() in key_path("acme").read_text()


def test_own_keys_are_known_and_count_once_beside_their_notice(key):
    alone = scan_index([marked_by_default(1, key)])
    both = scan_index([marked_by_default(1, key)], [Notice.for_key(owner="Acme Ltd")] * 2)
    assert [(f.owner, f.verified) for f in alone.findings] == [("acme", True)]
    assert [(f.owner, f.verified) for f in both.findings] == [("Acme Ltd", True)]
    assert both.findings[0].log10_p == alone.findings[0].log10_p
    with pytest.raises(WardError, match="no owners to scan for"):
        scan_index(["text"], use_home=False)


def test_frozen_samples_still_open_and_find_their_text():
    assert Notice.load(SAMPLES / "notice.json").to_json() == (SAMPLES / "notice.json").read_text()
    notices_folder().mkdir()
    shutil.copy(SAMPLES / "received-notice.json", notices_folder())
    (finding,) = scan_index([marked(1)]).findings
    assert (finding.owner, finding.verified) == ("acme", True)


def test_a_file_cannot_vouch_for_its_own_origin():
    with pytest.raises(WardError, match="is not a notice"):
        scan_index([marked(1)], SAMPLES / "received-notice.json")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2, "new": 1}, "newer ward-plugins"),
        ({"format": "other"}, "is not a notice"),
        ({"owner": " "}, "owner"),
        ({"owner": "a\x1b[2J"}, "control characters"),
        ({"contact": "a\u202eb"}, "control characters"),
        ({"terms": "x" * 70_000}, "too large"),
        ({"scopes\x1b": []}, r"scopes\\x1b"),
        ({"scope": ["example.com"]}, "URL prefix"),
        ({"scope": ["https://*.example.com/"]}, "URL prefix"),
        ({"scope": ["https://a.example@b.example/"]}, "URL prefix"),
        ({"scan_keys": ["00"]}, "scan_keys"),
        ({"scan_keys": ["0" * 64] * 5}, "at most 4"),
        ({"schemes": []}, "at least 1"),
        ({"schemes": [{"h": h} for h in range(9)]}, "at most 8"),
        ({"schemes": [{"h": 65}]}, "at most 64"),
        ({"schemes": [{"gamma": float("nan")}]}, "gamma"),
        ({"schemes": [{**TOKENS, "tokenizer_fingerprint": None}]}, "fingerprint"),
        ({"schemes": [{**TOKENS, "tokenizer": name} for name in "abc"]}, "at most 2 tokenizers"),
        *(
            ({"schemes": [{**TOKENS, "tokenizer": name}]}, "not a path or a URL")
            for name in (
                "/models/x",
                "../x",
                "a/../b",
                "./x",
                "~/x",
                "C:\\x",
                "https://a.example/b",
            )
        ),
    ],
)
def test_a_bad_notice_is_refused_with_its_cause(tmp_path, change, cause):
    path = tmp_path / "n.json"
    path.write_text(json.dumps({**notice_of("acme").model_dump(), **change}))
    with pytest.raises(WardError, match=cause):
        Notice.load(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_notice_reads_the_same_however_it_was_saved(tmp_path, encoding):
    notice = notice_of("acme", owner="Société Acme")
    (tmp_path / "n.json").write_text(notice.to_json(), encoding, newline="\r\n")
    assert Notice.load(tmp_path / "n.json").sha256 == notice.sha256


def test_bad_notices_and_keys_make_a_scan_incomplete_and_no_more(tmp_path):
    (tmp_path / "good.json").write_text(notice_of("acme").to_json())
    (tmp_path / "deep.json").write_text("[" * 60_000)
    (tmp_path / "binary.json").write_bytes(b"\xff\x00\xfe")
    new_key("broken")
    key_path("broken").write_text("damaged")
    report = scan_index([marked(1)], [tmp_path, tmp_path / "absent.json"])
    assert len(report.findings) == 1
    assert (report.complete, len(report.problems)) == (False, 4)


@pytest.mark.parametrize(
    ("location", "verdict"),
    [
        ("https://acme.example/news/1", "inside"),
        ("HTTP://WWW.Acme.Example:80/news?page=2", "inside"),
        ("https://acme.example/newsletter", "outside"),
        ("https://acme.example/news/%2e%2e/users/1", "outside"),
        ("https://acme.example.rival.example/news/1", "outside"),
        ("https://acme.example@rival.example/news/1", "outside"),
        ("https://blog.acme.example/news/1", "outside"),
        ("/data/news/1.txt", "unknown"),
        ("https://[broken", "unknown"),
        (None, "unknown"),
    ],
)
def test_scope(location, verdict):
    assert place_in_scope(location, ["https://acme.example/news/"]) == verdict


def test_findings_outside_the_scope_are_set_apart():
    chunks = [
        *corpus({"own": marked(1)}, location="https://acme.example/1"),
        *corpus({"rival": marked(2)}, location="https://rival.example/2"),
        *corpus({"file": marked(3)}, location="/data/3.txt"),
    ]
    report = scan_index(chunks, notice_of("acme", scope=["https://acme.example"]))
    assert {(f.source, f.scope) for f in report.findings} == {
        ("own", "inside"),
        ("file", "unknown"),
    }
    assert [f.source for f in report.outside_scope] == ["rival"]
    assert not any(id.startswith("rival") for id in report.chunk_ids())


@pytest.fixture
def token_mark(key):
    """A token scheme in the key's ledger, its tokenizer, and a text whose tokens are all green."""
    words = sorted(set(plain(0).lower().replace(".", "").split()))
    tokenizer = Tokenizer(models.WordLevel({w: i for i, w in enumerate(["?", *words])}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    reader = WindowReader(Scheme.unigram("acme/words"), tokenizer)
    green = Palette(key.scan_key, reader.scheme).green(reader.read(words).ids)
    with open_ledger(key) as ledger:
        ledger.add_scheme(reader.scheme, tokenizer.to_str())
    fetching.hub_tokenizer.cache_clear()
    return reader.scheme, tokenizer, " ".join(w for w, g in zip(words, green, strict=True) if g)


def test_token_schemes_come_from_the_ledger_or_the_hubs_cache(token_mark, tmp_path, monkeypatch):
    scheme, tokenizer, text = token_mark
    assert [f.scheme for f in scan_index([text]).findings] == [scheme.label]

    # A folder that happens to bear the name is never read.
    (tmp_path / "acme" / "words").mkdir(parents=True)
    tokenizer.save(str(tmp_path / "acme" / "words" / "tokenizer.json"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    report = scan_index([text], Notice.for_key(), use_home=False)
    assert not report.findings and "--download-tokenizers" in report.problems[0]

    cached = tmp_path / "hub" / "models--acme--words"
    shutil.copytree(tmp_path / "acme" / "words", cached / "snapshots" / "abc")
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text("abc")
    report = scan_index([text], Notice.for_key(), use_home=False)
    assert report.complete and len(report.findings) == 1

    other = scheme.model_copy(update={"tokenizer_fingerprint": "0" * 32})
    report = scan_index([text], notice_of("bolt", [SCHEME, other]), use_home=False)
    assert "is not the one that the text was marked with" in report.problems[0]


def test_an_oversized_tokenizer_is_not_downloaded(monkeypatch):
    import huggingface_hub as hub

    size = type("Metadata", (), {"size": fetching.MAX_TOKENIZER_BYTES + 1})
    monkeypatch.setattr(hub, "get_hf_file_metadata", lambda url: size)
    monkeypatch.setattr(hub, "hf_hub_download", lambda *_, **__: pytest.fail("downloaded"))
    with pytest.raises(WardError, match="over 48 MiB"):
        fetching.hub_tokenizer("acme/huge", True)
