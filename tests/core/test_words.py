import textwrap
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import reference
from ward_plugins.core.markup import hide_markup
from ward_plugins.core.windows import word_windows
from ward_plugins.core.words import split_words

AWKWARD = st.lists(
    st.sampled_from(
        [*"ab é水-'\n\r.<>&;\u00ad\ud800\u0301", "<p>", "<b>", "&amp;", "](x)", "\n1. "]
    )
    | st.characters(),
    max_size=40,
).map("".join)


def windows(text):
    return word_windows(split_words([text]), 4).ids.tolist()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The CAFÉ, re-opened!", "the cafe reopened"),
        ("“Don’t” 'don't'", "dont dont"),
        ("ﬁnal oﬃce Ｗｉｄｅ Straße İzmir ΟΔΟΣ", "final office wide strasse izmir οδοσ"),
        ("water-\nmark water-\r\n  mark water\u00admark water\u00ad\nmark", "watermark " * 4),
        ("a\u00a0b\u200bc d\u200de \ufefff", "a b c de f"),
        ("one—two one--two one - two…", "one two " * 3),
        ("**bold** _it_ `code` [a link](http://x.test/y)", "bold it code a link"),
        ('<b>W</b>ord<br>next <a href="x y">link</a>', "word next link"),
        ("caf&eacute; don&#39;t R&amp;D a&nbsp;b", "cafe dont r d a b"),
        ("1. first\n- second\n## third", "first second third"),
        ("3 < 4 and 5 > 2", "3 4 and 5 2"),
        ("水印abc水。カナ ไทย", "水 印 abc 水 カ ナ ไ ท ย"),
        ("a\ud800b 🙂 --- ''", "a b"),
        ("", ""),
    ],
)
def test_normal_forms(text, words):
    assert split_words([text]).ids.tolist() == [reference.word_id(w) for w in words.split()]


@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC", "NFKD"])
def test_unicode_forms_agree(form):
    text = "Tiếng Việt, naïve 한국어 がぎぐ ｶﾞ हिन्दी العربية Ёлка ﬂow"
    assert windows(unicodedata.normalize(form, text)) == windows(text)


def test_paragraphs_survive_reformatting():
    first = "The harbour opened in spring, and the ferries ran all summer long. " * 2 + "It ended."
    second = "Nobody had counted on the autumn storms."
    wrapped = f"{textwrap.fill(first, 40)}\n\n{textwrap.fill(second, 20)}"
    expected = windows(first) + windows(second)
    for text in (
        wrapped,
        wrapped.replace("\n", "\r\n"),
        f"{first}\n{second}",
        f"<p>{first}</p><p>{second}</p>",
        f"- {first}\n- {second}",
    ):
        assert windows(text) == expected
    assert windows(f"{first} {second}") != expected


@given(st.lists(AWKWARD, max_size=4))
def test_a_batch_reads_as_its_texts_do_alone(texts):
    batch = word_windows(split_words(texts), 4)
    for number, text in enumerate(texts):
        own = batch.text == number
        assert batch.ids[own].tolist() == windows(text)
        assert len(hide_markup(text)) == len(text)
        spans = zip(batch.start[own], batch.end[own], strict=True)
        assert all(0 <= start < end <= len(text) for start, end in spans)
