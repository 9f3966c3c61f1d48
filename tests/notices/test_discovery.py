"""Discovery against real web servers on loopback."""

import gzip
import itertools
import json
import pickle
import time
from types import SimpleNamespace

import pytest

from support.sites import serve_site
from ward_plugins import WardError
from ward_plugins.notices.discovery import cache, discover, fetch_catalogue, robots, web
from ward_plugins.notices.notice import CATALOGUE_PATH, WELL_KNOWN_PATH, Notice

TDMREP = "/.well-known/tdmrep.json"
RESERVED = json.dumps([{"location": "/news/", "tdm-reservation": 1}])
LICENCE = """<rsl xmlns="https://rslstandard.org/rsl"><content url="/">
<license><prohibits type="usage">ai-all</prohibits></license></content></rsl>"""
HTML = (200, {"Content-Type": "text/html"}, "<!DOCTYPE html><html>" + "Welcome. " * 20_000)


@pytest.fixture
def site(key, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    pages = {
        "/robots.txt": "License: /license.xml # ours\nUser-agent: *\nDisallow: /\n",
        WELL_KNOWN_PATH: Notice.for_key(key).to_json(),
        CATALOGUE_PATH: b"first catalogue",
        TDMREP: RESERVED,
        "/license.xml": LICENCE,
    }
    with serve_site(pages) as server:
        yield server


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(ahead=0, time=lambda: time.time() + clock.ahead)
    monkeypatch.setattr(cache, "time", clock)
    return clock


def visit(site, **options):
    site.requests.clear()
    urls = [f"{site.url}/news/{number}?token=hush" for number in range(50)]
    return discover(iter([*urls, "notes.txt", ""]), allow_hosts=[site.host], **options)


def protocols(found, site):
    return [each.protocol for each in found.declared(f"{site.url}/news/1")]


def test_a_site_is_asked_once_for_its_fixed_files_and_told_nothing(site):
    found = pickle.loads(pickle.dumps(visit(site)))
    [owner] = found.owners
    assert (owner.site, owner.notice.owner) == (site.url, "acme")
    assert owner.catalogue.read_bytes() == b"first catalogue"
    assert (found.sites, found.problems, found.skipped) == (1, (), ())
    assert protocols(found, site) == ["tdmrep", "rsl"]
    assert len(found.declared(f"{site.url}/about")) == 1
    assert not found.declared("https://other.example/news/1") and not found.declared("notes.txt")
    assert site.requests == [(path, 200) for path in site.pages]
    assert site.headers[0]["User-Agent"].startswith("ward-plugins/")
    assert "hush" not in str(site.headers)


def test_files_are_cached_then_refreshed_conditionally(site, clock):
    stamp = visit(site).owners[0].catalogue.stat().st_mtime_ns
    assert protocols(visit(site), site) == ["tdmrep", "rsl"] and not site.requests
    clock.ahead = 25 * 3600
    assert visit(site).owners[0].catalogue.stat().st_mtime_ns == stamp
    assert [status for _, status in site.requests] == [304] * 5

    site.pages[CATALOGUE_PATH] = (200, {}, b"first catalogue")
    assert visit(site, refresh=True).owners[0].catalogue.stat().st_mtime_ns == stamp
    site.pages[CATALOGUE_PATH] = b"other catalogue"
    del site.pages[TDMREP]
    found = visit(site, refresh=True)
    assert found.owners[0].catalogue.read_bytes() == b"other catalogue"
    assert protocols(found, site) == ["rsl"]


def test_a_site_can_ask_for_a_shorter_life(site, clock):
    site.pages[TDMREP] = (200, {"Cache-Control": "max-age=0"}, RESERVED)
    for clock.ahead, requests in [(0, 5), (500, 0), (700, 1)]:
        visit(site)
        assert len(site.requests) == requests


@pytest.mark.parametrize("damage", [b"", b"{", b"\xff" * 9])
@pytest.mark.parametrize("entries", [True, False])
def test_a_damaged_cache_is_fetched_anew(site, home, damage, entries):
    visit(site)
    for path in (home / "discovered").iterdir():
        if bool(path.suffix) == entries:
            path.write_bytes(damage)
    found = visit(site)
    assert found.owners and not found.problems and len(site.requests) == 5


def test_a_busy_site_is_left_alone_and_its_last_files_still_count(site, clock):
    visit(site)
    pages, site.pages = site.pages, {}
    site.fallback = (429, {"Retry-After": "3600"}, "")
    for requests, cause in [(1, "429"), (0, "left alone")]:
        found = visit(site, refresh=True)
        [problem] = found.problems
        assert cause in problem and "earlier copy" in problem and len(site.requests) == requests
        assert found.owners and protocols(found, site) == ["tdmrep", "rsl"]
    site.pages, clock.ahead = pages, 3700
    assert not visit(site, refresh=True).problems


def test_a_wall_against_bots_withdraws_no_opt_out(site):
    visit(site)
    site.pages, site.fallback = {}, (403, {}, "")
    found = visit(site, refresh=True)
    assert found.problems and found.owners and protocols(found, site) == ["tdmrep", "rsl"]


@pytest.mark.parametrize(
    "fallback", [(404, {}, ""), HTML, (200, {}, '{"error": "no route"}'), (403, {}, "")]
)
def test_a_site_with_no_opt_out_is_no_problem_and_is_remembered(site, fallback):
    site.pages, site.fallback = {}, fallback
    for requests in (3, 0):
        found = visit(site)
        assert (found.owners, found.problems, len(site.requests)) == ((), (), requests)
        assert bool(found.skipped) == (fallback[0] == 403)


@pytest.mark.parametrize(
    ("path", "page", "cause"),
    [
        (WELL_KNOWN_PATH, '{"format": "ward-notice", "owner": ', "not JSON"),
        (WELL_KNOWN_PATH, (200, {}, itertools.repeat(b" " * 4096)), "limit of 64 KiB"),
        (CATALOGUE_PATH, (200, {"Content-Length": 2**40}, b"x"), "over the limit"),
        (CATALOGUE_PATH, (200, {"Content-Length": 99}, b"cut short"), "RemoteProtocolError"),
        (CATALOGUE_PATH, (200, {"Content-Encoding": "gzip"}, gzip.compress(b"0")), "compressed"),
        (CATALOGUE_PATH, (500, {}, ""), "answered 500"),
        (TDMREP, (302, {"Location": TDMREP}, ""), "more than 5 times"),
        (TDMREP, (302, {"Location": "mailto:a@b.example"}, ""), "not a web address"),
        (TDMREP, RESERVED[:-1] + ",]", "line 1 column"),
        (TDMREP, '{"location": "/", "tdm-reservation": 1}', "not a JSON array"),
        ("/license.xml", LICENCE[:-3], "not well-formed"),
    ],
)
def test_a_broken_file_is_named_and_spoils_no_other(site, home, path, page, cause):
    site.pages[path] = page
    found = visit(site)
    [problem] = found.problems
    assert site.url + path in problem and cause in problem
    assert len(protocols(found, site)) == (1 if path in (TDMREP, "/license.xml") else 2)
    assert bool(found.owners) == (path != WELL_KNOWN_PATH)
    assert not list((home / "discovered").glob(".*"))


def test_a_silent_or_absent_server_costs_one_request(site, monkeypatch):
    monkeypatch.setattr(web, "SILENCE", 1.0)
    site.pages["/robots.txt"] = (200, {}, (time.sleep(3) or b"" for _ in range(1)))
    [problem] = visit(site).problems
    assert "too long" in problem and len(site.requests) == 1
    with serve_site() as gone:
        pass
    [problem] = visit(gone).problems
    assert "ConnectError" in problem


def test_a_run_downloads_only_so_much(site, monkeypatch):
    site.pages[CATALOGUE_PATH] = b"x" * 9000
    monkeypatch.setattr(cache, "MAX_RUN_BYTES", 5000)
    assert "this run has downloaded" in visit(site).problems[0]


def test_robots_txt_is_obeyed_where_it_names_this_program(site, monkeypatch):
    monkeypatch.setattr(robots, "LONGEST_DELAY", 0.2)
    site.pages["/robots.txt"] = f"User-agent: Ward-Plugins\nCrawl-delay: 30\nDisallow: {TDMREP}"
    start = time.monotonic()
    found = visit(site)
    assert time.monotonic() - start >= 2 * 0.2
    assert found.owners and "bars ward-plugins" in found.skipped[0] and len(site.requests) == 3


def test_a_licence_that_sites_share_is_fetched_once(site):
    robots_txt = {"/robots.txt": f"License: {site.url}/license.xml"}
    with serve_site(robots_txt) as one, serve_site(robots_txt) as other:
        found = discover([one.url, other.url], allow_hosts=["127.0.0.1"], refresh=True)
    assert protocols(found, one) == protocols(found, other) == ["rsl"]
    assert site.requests == [("/license.xml", 200)]


def test_one_site_cannot_spoil_anothers_catalogue(site):
    site.pages[CATALOGUE_PATH] = b"x" * (5 << 20)
    with serve_site({"/robots.txt": f"License: {site.url}{CATALOGUE_PATH}"}) as other:
        found = discover([site.url, other.url], allow_hosts=["127.0.0.1"])
    assert found.owners[0].catalogue.stat().st_size == 5 << 20
    assert len(found.problems) == 1 and "4,096 KiB" in found.problems[0]


def test_allowing_one_server_allows_no_other(site):
    with serve_site({"/x": RESERVED}) as other:
        site.pages[TDMREP] = (302, {"Location": f"{other.url}/x"}, "")
        site.pages["/robots.txt"] = f"License: {other.url}/x"
        found = discover([site.url, other.url], allow_hosts=[site.host])
    assert not other.requests and len(found.problems) == 2
    assert f"--allow-host {other.host}" in found.skipped[0]
    assert not discover([site.url]).owners


def test_the_catalogue_beside_a_named_notice(site):
    path, url = fetch_catalogue(f"{site.url}{WELL_KNOWN_PATH}?...")
    assert (path.read_bytes(), url) == (b"first catalogue", site.url + CATALOGUE_PATH)
    assert fetch_catalogue(f"{site.url}/legal/ward.json") is None
    site.pages[CATALOGUE_PATH] = (500, {}, "")
    with pytest.raises(WardError, match="answered 500"):
        fetch_catalogue(site.url + WELL_KNOWN_PATH)
