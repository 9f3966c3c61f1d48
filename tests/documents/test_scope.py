import pickle

import pytest

from support.editing import case, swap, swap_text
from ward_plugins import WardError
from ward_plugins.documents import Scope, find_labels, find_passages, named_document

STORY = "<h1>Ferries</h1><p>The BIG ferry crossed the BIG bay and came back by the evening.</p>"
OTHER = "<p>Some big words that are not the story.</p>"
AROUND = [
    *(f"<{tag}>{OTHER}</{tag}>" for tag in ("aside", "dialog", "form")),
    *(
        f"<div {attribute}>{OTHER}</div>"
        for attribute in (
            "id=comments",
            "class='x comment-body'",
            "class=CookieBanner",
            "id=onetrust-consent-sdk",
            "role=alertdialog",
            "class=refund_offer",
            "class=terms",
            "class=sidebar",
            "itemtype=https://schema.org/Review",
            "aria-label='Newsletter signup'",
        )
    ),
    f"<section class=comments>{OTHER * 40}</section>",
    f"<h2>3 Comments</h2>{OTHER}<h3>Ann</h3>{OTHER}<h2>Fares</h2><p>A BIG fare.</p>",
    f"<section><h2>Terms of Service</h2>{OTHER}</section>",
    "<p>We use cookies to give you a big welcome.</p>",
    "<p>If the big box disappoints, we will happily refund it.</p>",
]


def check(template, name="a.html", **settings):
    before, after = case(template)
    scope = Scope(**settings)
    assert swap_text(before, name, scope=scope) == after
    document = named_document(before, name)
    whole = [passage.text for passage in find_passages(before, document.format)]
    assert {passage.text for passage in scope.passages(document)} <= set(whole)
    return whole


@pytest.mark.parametrize("around", AROUND, ids=lambda text: text[:30])
@pytest.mark.parametrize("layout", ["<body>%s</body>", "<main><article>%s</article></main>"])
def test_what_stands_round_the_article_is_read_but_not_marked(layout, around):
    assert len(check(layout % (STORY + around))) > 1


@pytest.mark.parametrize(
    "page",
    [
        f"{OTHER}<main>{STORY}</main>{OTHER}",
        f"<main>{OTHER * 9}<article>{STORY}</article><article>{OTHER}</article></main>",
        f"<article>{STORY}<article>{OTHER}</article></article>",
        f"<main>{STORY}<article>{OTHER}</article></main>",
        f"<main>{STORY}{'<p>A BIG paragraph of it.' * 9}{f'<article>{OTHER}</article>' * 30}",
        f"<main><p>A BIG story.<div><p>More of it, BIG.</div></main><dialog><h1>Hi</h1>{OTHER}",
        f"<article>{OTHER}<div itemprop=articleBody>{STORY}</div></article>",
        f"{OTHER}<div id=content>{STORY}</div>",
        f"<form><div class='has-comments content-sidebar-wrap'>{STORY}</div></form>",
        "<div class=wy-nav-content><article class=tag-cookies><p>A BIG one.</article></div>",
        "<article><p>A BIG post.</article><article><p>Another BIG post.</article>",
        f"{STORY}<section id=social-offers><h2>Social offers</h2><p>A BIG one.</section>",
    ],
)
def test_the_article_is_found(page):
    check(page + "</html>")


def test_selectors_replace_the_guess():
    page = (
        f"<main>{OTHER}</main><div class=review><p>A BIG <span class=price>big</span> one."
        f"<p>A big second.<p>A BIG third.<div class=comments>{OTHER}</div></div>"
    )
    check(page, select="div.review", skip=[".price", ".review > p:nth-child(2)"])
    check(f"<main>{OTHER}</main>", select=".absent")
    check("A BIG one in Markdown.", "a.md", select=".absent")
    with pytest.raises(WardError, match="not a CSS selector"):
        Scope(skip="p[")


@pytest.mark.parametrize(
    ("name", "head", "is_marked"),
    [
        ("a.md", "---\nward: false\n---\n", False),
        ("a.md", "+++\nWard = false\n+++\n", False),
        ("a.md", "---\r\nward: 'off' # legal\r\n---\r\n", False),
        ("a.md", "---\ntitle: a: [broken\nward: no\n---\n", False),
        ("a.md", "---\nplace:\n  ward: 3\n---\n", True),
        ("a.html", "<head><meta name=ward content=off></head><p>", False),
        ("site/terms-of-service.md", "", False),
        ("privacy/index.html", "</i><p>", False),
        ("a.html", "<title>Cookie Policy | Acme</title><p>", False),
        ("a.md", "# Terms & Conditions\n\n", False),
        ("terms.md", "---\nward: true\n---\n", True),
        ("a.md", "# Terms of the peace deal\n\n", True),
        ("/home/me/site/drafts/a.md", "", False),
        ("C:\\site\\drafts\\a.md", "", False),
        ("redrafts/a.md", "", True),
        ("https://example.org/news/2019/a", "", False),
    ],
)
def test_whole_documents_are_left_out(name, head, is_marked):
    document = named_document(head + "A big one.", name)
    scope = pickle.loads(pickle.dumps(Scope(exclude=["drafts", "news/201?/**"])))
    assert (swap(document, scope=scope) != document.text) is is_marked
    assert find_passages(document.text, document.format)


@pytest.mark.parametrize(
    "component",
    [
        "<Cards.Item>\n\nA big sample.\n\n</Cards.Item>",
        "<Cards.Item title='x'>\nA big sample.\n</Cards.Item>",
        "Some <Ui.Tip>big</Ui.Tip> and BIG words.",
        "<motion.div>\n\nA big sample.\n\n</motion.div>",
        "<Card\n  icon={<Icon />}\n>\n\n<Card />\n\nA big sample.\n\n</Card>",
        "Press **Big or big** or _the big one_, <b>big</b>, to go BIG and **stop**.",
    ],
)
def test_components_and_short_emphases_are_left(component):
    check(f"A BIG start.\n\n{component}\n\nA BIG end.", "a.mdx")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", "# Tides\n[a link](x), `code`, **Save**, *not*.\n\nTerm\n: x\n\n```\nnot\n```"),
        (
            "a.html",
            "<h2>Tides<a href=#t>¶</a></h2><p><a href=x>a\nlink</a> <code>code</code> "
            "<span class=guilabel>Save</span> <i>not</i><dl><dt>Term<dd>not</dl>",
        ),
    ],
)
def test_labels(name, content):
    labels = set(find_labels(named_document(content, name)))
    assert labels == {"Tides", "a link", "code", "Save", "Term"}
