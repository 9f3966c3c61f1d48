"""Arbitrary edits of arbitrary documents, judged by parsers set up apart from the product's."""

from html import unescape
from html.parser import HTMLParser

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ward_plugins.documents import apply_edits, find_passages
from ward_plugins.errors import WardError

SEEDED = settings(derandomize=True, max_examples=400, deadline=None, database=None)
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])

WORDS = ["the big dog", "ran home.", "café", "a", "ref", "amp", "日本", "😀", "12", " ", " ", " "]
COMMON = [*WORDS * 4, *"\n\n\t.,;:!()&<>\"'-\xa0", "\r\n", "\n\n", "&amp;", "&copy", "<br>"]
COMMON += ["<b>", "</b>", "<a href='x'>", "</a>", "<!-- c -->", "{{ x }}", "https://a.example/b"]
PIECES = {
    "text": [*COMMON, "\n- ", "\n1. ", "<!-- ward:off -->", "<!-- ward:on -->"],
    "html": [*COMMON, *["<p>", "</p>", "<li>"] * 3, "<div>", "<pre>x</pre>", "<i title='a>b'>"],
    "markdown": [
        *COMMON,
        *"*_`[]\\|#=~",
        *["**", "*big*", "_big dog_", "`code`", "[link](/u)", "[ref]", "![i](/u)", "](", "  \n"],
        *["\n- ", "\n  - ", "\n1. ", "\n> ", "\n# ", "\n    ", "\n```\n", "\n\n[ref]: /u\n\n"],
    ],
}
PLAIN = st.sampled_from(["large", "a", "ref", "amp", "well-known one", "it's", "été"])
HOSTILE = st.lists(st.sampled_from([*PIECES["markdown"], "1.", "$x$"]), max_size=3).map("".join)


@st.composite
def edited(draw, format, replacements, whole_words=False):
    pieces = draw(st.lists(st.sampled_from(PIECES[format]), min_size=8, max_size=50))
    content = "x " + "".join(pieces) + " end."
    edits = []
    for passage in find_passages(content, format):
        text = passage.text
        if not whole_words and passage.rewritable and draw(st.integers(0, 4)) == 0:
            edits.append((passage, 0, len(text), draw(replacements)))
            continue
        start = draw(st.integers(0, 3))
        while start < len(text):
            end = start + draw(st.integers(1, 6))
            if passage.editable(start, end) and (
                not whole_words or (text[start] + text[end - 1]).isalpha()
            ):
                edits.append((passage, start, end, draw(replacements)))
            start = end + draw(st.integers(0, 6))
    return content, edits


def markdown_structure(content):
    return [
        (token.type, token.tag, token.attrs, token.content, token.hidden)
        for block in MARKDOWN.parse(content)
        for token in (block.children if block.type == "inline" else [block])
        if token.type not in ("text", "softbreak")
    ]


def html_structure(content):
    events = []
    parser = HTMLParser()
    parser.handle_starttag = parser.handle_endtag = lambda *event: events.append(event)
    parser.handle_comment = events.append
    parser.feed(content)
    return events


def with_placeholders(content, edits):
    """The source with a private-use character for each edit, checked to be exactly that."""
    marked = apply_edits(content, [(p, s, e, "Q\ue000Q") for p, s, e, _ in edits])
    kept = marked.split("Q\ue000Q")
    at = 0
    for outside, (passage, start, end, _) in zip(kept[:-1], edits, strict=True):
        assert content.startswith(outside, at)
        at += len(outside)
        old = passage.text[start:end]
        if passage.editable(start, end):
            assert content.startswith(old, at)
            at += len(old)
        else:
            for word in old.split():
                at = len(content) - len(content[at:].lstrip())
                assert content.startswith(word, at)
                at += len(word)
    assert content[at:] == kept[-1]
    return kept


def weave(kept, edits):
    return "".join(k + e[3] for k, e in zip(kept, edits, strict=False)) + kept[-1]


@SEEDED
@given(edited("text", PLAIN))
def test_plain_text_changes_only_in_the_ranges(case):
    assert apply_edits(*case) == weave(with_placeholders(*case), case[1])


@SEEDED
@given(edited("markdown", PLAIN, whole_words=True))
def test_words_for_words_always_go_into_markdown_as_they_are(case):
    result = apply_edits(*case)
    assert result == weave(with_placeholders(*case), case[1])
    assert markdown_structure(result) == markdown_structure(case[0])


@SEEDED
@given(edited("markdown", HOSTILE | PLAIN | st.sampled_from(["", " ", "1", ".", "-", ", "])))
def test_any_edit_keeps_the_markdown_structure_or_is_refused(case):
    try:
        result = apply_edits(*case)
    except WardError:
        return
    assert markdown_structure(result) == markdown_structure(case[0])


@SEEDED
@given(edited("html", HOSTILE | PLAIN))
def test_any_edit_keeps_the_html_tags_and_stays_text(case):
    content, edits = case
    result = apply_edits(content, edits)
    assert html_structure(result) == html_structure(content)
    expected = weave([unescape(kept) for kept in with_placeholders(content, edits)], edits)
    assert unescape(result).split() == expected.split()


@SEEDED
@given(st.sampled_from(list(PIECES)), st.data())
def test_line_ends_do_not_change_the_passages(format, data):
    content = data.draw(edited(format, PLAIN))[0].replace("\r\n", "\n")
    found = [
        [(p.text, p.rewritable) for p in find_passages(content.replace("\n", end), format)]
        for end in ("\n", "\r\n", "\r")
    ]
    assert found[0] == found[1] == found[2]
