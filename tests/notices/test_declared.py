import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ward_plugins import WardError
from ward_plugins.notices.declared import DeclaredRules, read_rsl, read_tdmrep

SITE = "https://news.example"
POLICY = f"{SITE}/terms"


def tdmrep(*rules, warn=pytest.fail):
    entries = [
        dict(zip(("location", "tdm-reservation", "tdm-policy"), r, strict=False)) for r in rules
    ]
    return DeclaredRules(read_tdmrep(json.dumps(entries).encode(), f"{SITE}/t", warn), "it")


def rsl_text(*assets):
    return f'<rsl xmlns="https://rslstandard.org/rsl">{"".join(assets)}</rsl>'


def rsl(*assets):
    return DeclaredRules(read_rsl(rsl_text(*assets).encode(), f"{SITE}/l", SITE), "it")


def asset(url, *licences, attributes=""):
    body = "".join(f"<license>{licence}</license>" for licence in licences)
    return f'<content url="{url}" {attributes}>{body}<terms>{POLICY}</terms></content>'


def permits(values, kind="usage"):
    return f'<permits type="{kind}">{values}</permits>'


def prohibits(values):
    return f'<prohibits type="usage">{values}</prohibits>'


def stance(rules, path):
    found = rules.match(SITE + path)
    return found and found.stance


def test_in_tdmrep_the_first_match_decides():
    rules = tdmrep(("/open/", 0, POLICY), ("/*.pdf$", 1, POLICY), ("/news", 1.0), ("/news/free", 0))
    paths = ["/open/a.pdf", "/news/a.pdf", "/news/free/a", "/News/a", ""]
    expected = ["permitted", "conditional", "prohibited", None, None]
    assert [stance(rules, path) for path in paths] == expected
    assert [rules.match(SITE + path).policy for path in paths[:2]] == [None, POLICY]


@pytest.mark.parametrize("value", [2, "1", True, None, [1]])
def test_another_reservation_leaves_the_rights_unset_and_is_reported(value):
    warnings = []
    rules = tdmrep(("/a", value), ("/", 1), warn=warnings.append)
    assert (stance(rules, "/a"), stance(rules, "/b")) == (None, "prohibited")
    assert "1 of 2 rules" in warnings[0]


@pytest.mark.parametrize(
    ("pattern", "path", "matches"),
    [
        ("/café", "/caf%c3%a9/menu", True),
        ("/%7Eann", "/~ann", True),
        ("/a%2Fb", "/a/b", False),
        ("/price-%24", "/price-$", True),
        ("/a%2A", "/ab", False),
        ("/*?print=", "/story?print=1#top", True),
        ("/story$", "/story?page=2", False),
        ("/$", "", True),
        ("http://www.news.example/a", "/a", True),
        ("/" + "*a" * 500 + "*b", "/" + "a" * 5000, False),
    ],
)
def test_patterns_are_those_of_robots_txt(pattern, path, matches):
    assert bool(stance(tdmrep((pattern, 1)), path)) == matches


@given(st.text("ab/*", max_size=7), st.booleans(), st.text("ab/", max_size=8))
def test_patterns_agree_with_regular_expressions(body, anchored, path):
    end = "$" * anchored
    expected = re.match("/" + body.replace("*", ".*") + end, f"/{path}")
    assert bool(stance(tdmrep((f"/{body}{end}", 1)), f"/{path}")) == bool(expected)


BOTH = permits("ai-input ai-index")
PAID = '<payment type="use"><amount currency="USD">0.01</amount></payment>'


@pytest.mark.parametrize(
    ("licences", "expected"),
    [
        ([prohibits("ai-train ai-input")], "prohibited"),
        ([prohibits("ai-index")], "prohibited"),
        ([prohibits("ai-train,ai-use")], "prohibited"),
        ([permits("all") + prohibits("ai-all")], "prohibited"),
        ([permits("search")], "prohibited"),
        ([prohibits("ai-train")], "permitted"),
        ([BOTH + '<payment type="attribution"/>'], "permitted"),
        ([permits("all") + '<payment type="training"/>'], "permitted"),
        ([permits("search ai-input")], "conditional"),
        ([BOTH + PAID], "conditional"),
        ([PAID], "conditional"),
        ([BOTH + permits("non-commercial", "user")], "conditional"),
        ([permits("search") + prohibits("ai-all"), BOTH + PAID], "conditional"),
        ([permits("ai-train") + PAID, BOTH], "permitted"),
        ([prohibits("ai-train"), prohibits("ai-input")], "prohibited"),
        ([], None),
    ],
)
def test_what_rsl_licences_mean_for_an_index(licences, expected):
    assert stance(rsl(asset("/", *licences)), "/a") == expected


def test_in_rsl_the_longest_match_decides_and_only_for_the_site_itself():
    rules = rsl(
        asset("", BOTH),
        asset(f"{SITE}/news/*", BOTH),
        asset("/news/", prohibits("all")),
        asset("/news/wire/", BOTH, attributes='server="https://licences.example/"'),
        asset("https://other.example/about", prohibits("all")),
    )
    paths = ["/about", "/news/a", "/news/wire/a"]
    assert [stance(rules, path) for path in paths] == ["permitted", "prohibited", "conditional"]
    assert [rules.match(SITE + p).policy for p in paths[1:]] == [
        POLICY,
        "https://licences.example/",
    ]


def test_a_feed_can_hold_the_licences():
    feed = f"""<rss xmlns:rsl="https://rslstandard.org/rsl"><channel><item>
        <rsl:content url="{SITE}/a"><rsl:license><rsl:payment type="subscription"/></rsl:license>
        </rsl:content></item></channel></rss>"""
    assert stance(DeclaredRules(read_rsl(feed.encode(), "feed", SITE), "it"), "/a") == "conditional"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_are_read_as_editors_save_them(encoding):
    licence = ("\r\n" + rsl_text(asset("/é", prohibits("all")))).encode(encoding)
    reserved = '[{"location": "/é",\r\n"tdm-reservation": 1}]'.encode(encoding)
    for rules in (read_rsl(licence, "l", SITE), read_tdmrep(reserved, SITE, pytest.fail)):
        assert stance(DeclaredRules(rules, "it"), "/é") == "prohibited"


def test_hostile_files_are_refused_or_made_harmless():
    with pytest.raises(WardError, match="not well-formed"):
        read_rsl(b'<!DOCTYPE r [<!ENTITY a "aaaa">]>' + rsl_text("&a;").encode(), "l", SITE)
    with pytest.raises(WardError, match="wildcards"):
        tdmrep(*[(f"/*{number}", 1) for number in range(2001)])
    assert tdmrep(("/", 1, "javascript:alert(1)")).match(SITE).policy is None
    terms = rsl(asset("/", permits("\u202e" + "x" * 9999))).match(SITE).terms
    assert terms.isprintable() and len(terms) <= 500
