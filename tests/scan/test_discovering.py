"""From an owner's published files, through a web server on loopback, to the provider's report."""

import json
import re
import shlex
import sys

import pytest

from support.paths import ROOT
from support.scan_text import cut, marked, plain, publish
from support.sites import serve_site
from ward_plugins import scan_index
from ward_plugins.cli.scan import main
from ward_plugins.notices.discovery import hosts
from ward_plugins.notices.notice import CATALOGUE_PATH, WELL_KNOWN_PATH

TDMREP = "/.well-known/tdmrep.json"
LICENCE = """<rsl xmlns="https://rslstandard.org/rsl">
<content url="/paid/"><license><payment type="use"/></license></content>
<content url="/"><license><prohibits type="usage">ai-train</prohibits></license></content></rsl>"""


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(hosts, "resolve", lambda *_: ["127.0.0.1"])


@pytest.fixture
def owner(tmp_path):
    folder = publish(tmp_path / "published", "acme", {"archive": plain("archive")})
    pages = {
        WELL_KNOWN_PATH: (folder / "acme.json").read_bytes(),
        CATALOGUE_PATH: (folder / "acme.catalogue").read_bytes(),
    }
    with serve_site(pages) as site:
        yield site


@pytest.fixture
def declarer():
    pages = {
        "/robots.txt": "License: /license.xml",
        "/license.xml": LICENCE,
        TDMREP: '[{"location": "/reserved/", "tdm-reservation": 1}]',
    }
    with serve_site(pages) as site:
        yield site


@pytest.fixture
def index(owner, declarer):
    texts = {
        f"{owner.url}/marked": marked(1),
        f"{owner.url}/archive": plain("archive"),
        f"{owner.url}/other": plain("other"),
        f"{declarer.url}/reserved/a": plain("reserved"),
        f"{declarer.url}/paid/a": plain("paid"),
        f"{declarer.url}/open": plain("open"),
        f"{declarer.url}/scraped": plain("archive"),
    }
    return [chunk for url, text in texts.items() for chunk in cut(url, text, location=url)]


def scan(index, **options):
    return scan_index(index, discover=True, allow_hosts=["127.0.0.1"], **options)


def grounds(report):
    return {each.source.split("/", 3)[3]: each.rests_on for each in report.findings}


EXPECTED = {
    "marked": ["mark"],
    "archive": ["copy"],
    "reserved/a": ["declared"],
    "paid/a": ["declared"],
}


def test_each_kind_of_opt_out_is_found_on_its_own_site(index, owner, declarer, tmp_path):
    report = scan(index)
    assert grounds(report) == EXPECTED and report.complete
    for finding in report.findings:
        assert finding.chunk_ids == [each.id for each in index if each.source == finding.source]
    policy = tmp_path / "policy.toml"
    policy.write_text(f'[[approve]]\nsite = "{owner.host}"')
    asked = len(owner.requests + declarer.requests)
    assert grounds(scan(index, policy=policy)) == {**EXPECTED, "scraped": ["copy"]}
    assert len(owner.requests + declarer.requests) == asked


def test_a_rescan_follows_what_the_sites_now_say(index, owner, declarer, tmp_path):
    assert grounds(scan(index, state=tmp_path / "state")) == EXPECTED
    folder = publish(tmp_path / "published", "acme", {"other": plain("other")})
    owner.pages[CATALOGUE_PATH] = (folder / "acme.catalogue").read_bytes()
    del declarer.pages[TDMREP]
    found = grounds(scan(index, state=tmp_path / "state", refresh=True))
    assert found["other"] == ["copy"] and "reserved/a" not in found


def test_a_broken_catalogue_makes_the_scan_incomplete(index, owner):
    owner.pages[CATALOGUE_PATH] = owner.pages[CATALOGUE_PATH][:-9]
    report = scan(index)
    assert not report.complete and owner.url + CATALOGUE_PATH in " ".join(str(report).split())
    assert set(grounds(report)) == set(EXPECTED) - {"archive"}


def test_without_the_flag_no_site_is_asked(index, owner, declarer, tmp_path):
    assert scan_index(index, tmp_path / "published").findings
    assert not owner.requests + declarer.requests


def test_the_commands_in_the_manual(declarer, tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs/discovery.md").read_text(encoding="utf-8")
    public_only, allowing = re.findall(r"```bash\n(.*?)\n```", page, re.DOTALL)
    wiki = f"wiki.internal:{declarer.server_port}"
    row = {"id": "c1", "text": plain("a"), "url": f"http://{wiki}/reserved/a"}
    (tmp_path / "index.jsonl").write_text(json.dumps(row))
    monkeypatch.chdir(tmp_path)

    def run(command):
        monkeypatch.setattr(sys, "argv", shlex.split(command.replace("wiki.internal:8080", wiki)))
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, " ".join("".join(capsys.readouterr()).split())

    code, said = run(public_only)
    assert (code, declarer.requests) == (2, []) and f"--allow-host {wiki}" in said
    code, said = run(allowing)
    assert code == 1 and "declared" in said
