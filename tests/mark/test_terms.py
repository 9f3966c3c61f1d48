import pytest

from ward_plugins.mark.terms import OwnTerms


def found(terms, text):
    return [text[start:end] for start, end in terms.spans(text)]


@pytest.mark.parametrize(
    ("label", "text", "expected"),
    [
        ("latest", "Use the Latest tag.", ["Latest"]),
        ("Retry policies", "A retry policy is a policy.", ["retry policy"]),
        ("Batch", "Two batches ran.", ["batches"]),
        ("2. Quick start¶", "See the quick start, and start.", ["quick start"]),
        ("Why big firms often fail", "Big firms are big.", ["Big firms"]),
        ("here", "It is here.", []),
        ("main branch", "It is the main. Branch off.", []),
    ],
)
def test_labels_name_terms(label, text, expected):
    assert found(OwnTerms([label], []), text) == expected


def test_a_pair_is_a_term_once_it_recurs_in_three_passages():
    passages = [f"The primary key of table {n} is a primary key." for n in range(3)]
    text = "Primary keys have a primary use."
    assert found(OwnTerms([], passages[:2]), text) == []
    assert found(OwnTerms([], passages), text) == ["Primary keys"]


def test_common_words_that_meet_by_chance_are_no_term():
    passages = [f"A large town {n} and a change." for n in range(40)]
    passages += [f"A large change {n}." for n in range(3)]
    assert found(OwnTerms([], passages), "A large change in a large town.") == ["large town"]


def test_a_copied_sentence_counts_once():
    passages = [f"This is page {n}. The bridge quickly reopened." for n in range(5)]
    assert found(OwnTerms([], passages), "The bridge quickly reopened.") == []
