import pickle

import pytest

from ward_plugins.documents import MAX_CHARACTERS, apply_edits, find_passages, guess_format
from ward_plugins.errors import WardError

FORMATS = ["text", "markdown", "html"]
PROSE = "The harbour reopened after a long winter."


def texts(content, format):
    return [passage.text for passage in find_passages(content, format)]


def can_edit(content, format, word="big"):
    return any(
        word in p.text and p.editable(p.text.index(word), p.text.index(word) + len(word))
        for p in find_passages(content, format)
    )


def replace(content, format, old, new):
    passage = next(p for p in find_passages(content, format) if old in p.text)
    start = passage.text.index(old)
    return apply_edits(content, [(passage, start, start + len(old), new)])


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("format", "content"),
    [
        ("text", "Fish & chips cost less at the old pier."),
        ("text", "\ufeff  Fish & chips  cost\nless at the\told pier.\n"),
        ("text", "- Fish & chips cost\n  less at the old pier."),
        ("markdown", "Fish &amp; *chips* cost  \nless at [the old](/x 'y') `pier`\\.\n"),
        ("markdown", "\ufeff1. Fish & chips cost\n\tless at the old pier.[^1]"),
        ("markdown", "- [x] Fish & chips cost<br>less at the old pier.![alt](x.png)"),
        ("html", "<P>Fish &#38; <b>ch</b>ips\n\n cost&nbsp;less<br>at the <a href=x>old</a> pier."),
        ("html", "<div>Fish & chips cost less<!-- c --> at the old pier.<script>x</script></div>"),
    ],
)
def test_text_is_the_same_however_it_is_written(format, content, line_end):
    assert texts(content.replace("\n", line_end), format) == [
        "Fish & chips cost less at the old pier."
    ]


@pytest.mark.parametrize("format", ["text", "markdown"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(("length", "count"), [(120, 1), (121, 2)])
def test_an_unwrapped_line_is_a_paragraph(format, line_end, length, count):
    line = ("word " * 30)[: length - 2] + "s."
    assert len(texts(line + line_end + PROSE, format)) == count


@pytest.mark.parametrize(
    "block",
    [
        "# A big heading.",
        "A big heading.\n===",
        "**A Big Heading**",
        "Title: Is a Road through the Marsh Worth What the County Will Have to Spend on It?",
        "- Default: null or big",
        "| a big | b |\n|---|---|\n| big cell. | x |",
        "> A big quotation\nthat runs on.",
        "- > A big quotation.",
        "```\nA big sentence.\n\nAnother big one.\n```",
        "    A big sentence.",
        "$$\nbig = small\n\nso big it is.\n\n$$",
        "\\begin{align}\n\nso big it is.\n\n\\end{align}",
        "[big]: /url 'A big title.'",
        "[^1]: A big footnote.",
        "<!-- A big comment.\n\nStill big. -->",
        "<script>\n\nA big script.\n\n</script>",
        "<table><tr><td>\n\nA big cell.\n\n</td></tr></table>",
        '<div translate="no">\n\nA big name.\n\n</div>',
        '<div data-ward="off">\n\nA big claim.\n\n</div>',
        "<!-- ward:off -->\n\nA big claim.\n\n<!-- ward:on -->",
        "{/* ward:off */}\n\nA big claim.\n\n{/* ward:on */}",
        "import big from './big.js'",
        "export const big = {\n  a: 'big',\n\n  b: big,\n}",
        '<Chart title="A big one." data={[1, 2]} />',
        "<Snippet>\n\nA big sample.\n\n</Snippet>",
        "{% highlight text %}\n\nA big sample.\n\n{% endhighlight %}",
        "{{< highlight text >}}\n\nA big sample.\n\n{{< /highlight >}}",
        ":::{code-block}\nA big sample.\n:::",
        '!!! note "A big title."',
        "*[BIG]: A big abbreviation.",
    ],
)
def test_markdown_that_is_not_prose(block):
    assert texts(f"{PROSE}\n\n{block}\n\n{PROSE}\n", "markdown") == [PROSE, PROSE]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("fence", ["---", "+++"])
def test_front_matter_is_not_prose(format, fence):
    content = f"\ufeff{fence}\r\nabout: A big one.\r\n\r\nmore: Big, too.\r\n{fence}\r\n{PROSE}"
    assert texts(content, format) == [PROSE]


@pytest.mark.parametrize(
    "container",
    [":::tip A title\n%s\n:::", '!!! note "A title"\n    %s', "<details>\n\n%s\n\n</details>"],
)
def test_prose_in_containers_is_found(container):
    assert texts(container % PROSE, "markdown") == [PROSE]


@pytest.mark.parametrize(
    "element",
    [
        *(
            f"<{tag}><p>A big one.</p></{tag}>"
            for tag in ("nav", "header", "footer", "blockquote", "pre", "button", "textarea")
        ),
        *(f"<{tag}>A big one.</{tag}>" for tag in ("h2", "script", "style", "title", "label")),
        "<table><tr><td><p>A big one.<td>Big, too.</table>",
        "<select><option>A big one.<option>Big, too.</select>",
        "<div TRANSLATE=No><div></div><p>A big one.</p></div>",
        "<span><div data-ward=off></span><p>A big one.</p></div></span>",
        "<p data-ward=off><b>A big one.<p data-ward=off>Big, too.</p></p>",
        "<div role=navigation><p>A big one.</div>",
        "<p hidden>A big one.</p>",
        "<!-- ward:off --><p>A big one.</p><!-- ward:on -->",
        "<a href=x><p>A big one.</p></a>",
        "<img alt='A > big one.'>",
        "<![big]>",
        "<div>Read more</div>",
    ],
)
def test_html_that_is_not_prose(element):
    assert texts(f"<p>{PROSE}</p>{element}<p>{PROSE}</p>", "html") == [PROSE, PROSE]


def test_html_items_and_implied_ends():
    content = "<ul><li>one<ul><li>two</ul><li><p>three<p>four</ul><dl><dt>term<dd>five</dl>"
    assert texts(content, "html") == ["one", "two", "three", "four", "five"]


@pytest.mark.parametrize(
    "block",
    [
        "A short title",
        "A heading.\n----------",
        "name     size\nbig      large.\nsmall    little.",
        "name,size\nbig,large\nsmall,little" + "\nmore,and more" * 9,
        "def big(x):\n    return x",
        "From: A big sender\nSubject: A big one.",
        "1.5e-02 " * 20,
        "size = big;\nshow(size);",
        "> A big quotation\nthat runs on.",
        "```\nA big sample.\n\nAnother.\n```",
        "<!-- ward:off -->\nA big claim.\n\nAnother.\n<!-- ward:on -->",
    ],
)
def test_plain_text_that_is_not_prose(block):
    assert texts(f"{PROSE}\n\n{block}\n\n{PROSE}\n", "text") == [PROSE, PROSE]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "inline",
    [
        "https://example.com/big",
        "www.big.example",
        "big@example.com",
        "/usr/big/file",
        "C:\\big\\file",
        "big.txt",
        "--big",
        "very_big",
        "big()",
        ":big:",
        "{{ a big | one }}",
        "{% if big %}",
        "{a big one}",
        "$a + big$",
        "\\( a big one \\)",
        "[[a big page]]",
        "`a big one`",
        "<!-- ward:off -->a big one<!-- ward:on -->",
    ],
)
def test_locked_in_every_format(format, inline):
    content = f"We saw that {inline} was there today."
    (passage,) = find_passages(content, format)
    assert not can_edit(content, format)
    assert not passage.rewritable
    assert can_edit(content, format, "saw") and can_edit(content, format, "today")


@pytest.mark.parametrize("format", ["markdown", "html"])
@pytest.mark.parametrize(
    "tag", ["a href=x", "q", "cite", "abbr", "kbd", "code", "var", "span translate=no"]
)
def test_locked_elements(format, tag):
    content = f"We saw <{tag}>a <b>big</b> one</{tag.split()[0]}> there today."
    assert texts(content, format) == ["We saw a big one there today."]
    assert not can_edit(content, format)
    assert can_edit(content, format, "today")


def test_a_range_may_not_cross_markup_entities_or_lines():
    content = "A *very big* dog &amp; one\nold [grey cat](x) sat."
    assert can_edit(content, "markdown", "very big")
    for words in ("big dog", "dog & one", "one old", "grey"):
        assert not can_edit(content, "markdown", words)


def test_a_stray_tag_or_quoted_switch_does_not_lock_the_page():
    content = f"Use a Vec<T> or <code> here.\n\nWrite `<!-- ward:off -->` first.\n\n{PROSE}"
    assert can_edit(content, "markdown", "harbour")


def test_a_region_that_is_never_closed_runs_to_the_end():
    assert texts(f"{PROSE}\n\n<!--WARD: off-->\n\nA big one.", "markdown") == [PROSE]


@pytest.mark.parametrize(
    ("format", "content", "expected"),
    [
        ("markdown", "It costs $5 or $10 (e.g. in the U.S.),\nand/or 3.5% of R&D, 24/7!", True),
        ("html", "<p>\n  A big\n  one.\n</p>", True),
        ("markdown", "*A big one.*", False),
        ("markdown", "A big  \none.", False),
        ("markdown", "A big one.[^1]", False),
        ("html", "<p><em>A big one.</em></p>", False),
        ("html", "<p>A big&nbsp;one.</p>", False),
        ("html", "<p>A big<!-- c --> one.</p>", False),
    ],
)
def test_rewritable(format, content, expected):
    (passage,) = find_passages(content, format)
    assert passage.rewritable is expected


def test_a_wrapped_passage_is_replaced_as_a_whole():
    content = "- A big\r\n  one.\r\n- Next.\r\n"
    assert replace(content, "markdown", "A big one.", "So\nlarge.") == "- So large.\r\n- Next.\r\n"


@pytest.mark.parametrize("format", FORMATS)
def test_ordinary_words_are_not_escaped(format):
    words = 'well-known, "huge" (and it\'s 5% of $10); café: why? Yes!'
    assert replace("A big one.", format, "big", words) == f"A {words} one."


@pytest.mark.parametrize("format", ["markdown", "html"])
@pytest.mark.parametrize(
    "words", ["<b>x</b>", "&amp;", "*x*", "[x](y)", "`x`", "# x", "- x", "1. x", "> x", "{{ x }}"]
)
def test_replacements_stay_text(format, words):
    edited = replace("Big things are here.", format, "Big", words)
    assert texts(edited, format) == [f"{words} things are here."]
    assert "{{" not in edited


def test_an_edit_that_markdown_cannot_express_is_refused():
    with pytest.raises(WardError, match="structure"):
        replace("A *big* one.", "markdown", "big", "")


def test_bad_edits_are_refused():
    content = "A big `old` one."
    (passage,) = find_passages(content, "markdown")
    for start, end in [(6, 9), (0, len(passage.text)), (-1, 1), (3, 2), (12, 99)]:
        with pytest.raises(ValueError, match="not editable"):
            apply_edits(content, [(passage, start, end, "x")])
    with pytest.raises(ValueError, match="overlap"):
        apply_edits(content, [(passage, 0, 3, "x"), (passage, 2, 5, "y")])
    with pytest.raises(ValueError, match="not found"):
        apply_edits("Some other text.", [(passage, 2, 5, "x")])


def test_passages_can_be_hashed_and_sent_to_workers():
    (passage,) = find_passages(PROSE, "text")
    assert {pickle.loads(pickle.dumps(passage))} == {passage}


@pytest.mark.parametrize(
    ("content", "name", "expected"),
    [
        ("<html>", "notes.TXT", "text"),
        ("x", "https://example.com/a.html?b=c.d#e", "html"),
        ("x", "text/html; charset=utf-8", "html"),
        ("<html>", "C# notes.mdx", "markdown"),
        ("\ufeff<!-- saved -->\n<!DOCTYPE HTML>", "page.pdf", "html"),
        ("<p>One.</p>\n<p>Two.</p>\n", None, "html"),
        ("<p align=center>Logo</p>\n\n# Title\n\n<p>End</p>", None, "markdown"),
        ("Use <p> for a paragraph.", None, "markdown"),
        ("", None, "markdown"),
    ],
)
def test_guess_format(content, name, expected):
    assert guess_format(content, name) == expected


def test_a_document_past_the_limit_is_refused():
    with pytest.raises(WardError, match="limit is 10,000,000"):
        find_passages("a" * (MAX_CHARACTERS + 1), "text")


@pytest.mark.parametrize("sign", ["<", "&", "{"])
def test_the_space_that_keeps_a_sign_from_being_markup_is_locked(sign):
    content = f"<p>Small {sign} big.</p>"
    assert can_edit(content, "html") and not can_edit(content, "html", " big")


@pytest.mark.parametrize("format", FORMATS)
def test_prose_without_spaces(format):
    content = "Python是一种常用的语言，配置在a/b.txt里面。"
    assert can_edit(content, format, "常用") and not can_edit(content, format, "txt")
