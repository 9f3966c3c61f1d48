import logging
import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ward_plugins import LocalProposer, WardError, Watermarker
from ward_plugins.core.records import Edit, edited
from ward_plugins.mark.edit.local.candidates import find_candidates, make_slots, with_constructions
from ward_plugins.mark.edit.local.constructions import (
    english_constructions,
    find_constructions,
    parse_construction,
)
from ward_plugins.mark.edit.local.context import Fit, load_judge
from ward_plugins.mark.edit.local.inflection import article_for, noun_forms, verb_forms
from ward_plugins.mark.edit.local.lexicon import english, parse, read_lines
from ward_plugins.mark.edit.local.parts_of_speech import label_parts_of_speech
from ward_plugins.mark.edit.local.proposer import fitting
from ward_plugins.mark.edit.local.tokens import tokenize
from ward_plugins.mark.quotations import quoted_spans


def slots(text, lines=None, file="adjectives.txt"):
    lexicon = {} if lines else english()
    for words, option in parse(file, lines or ""):
        lexicon.setdefault(words, []).append(option)
    tokens = tokenize(text)
    return make_slots(text, tokens, find_candidates(tokens, lexicon))


def options(*arguments):
    return [slot.options for slot in slots(*arguments)]


@pytest.mark.parametrize(
    ("text", "lines", "expected"),
    [
        ("It is big.", "big, large > huge", [("big", "large", "huge")]),
        ("It is huge.", "big, large > huge", []),
        ("It is big.", "big, large >> huge", [("big", "huge")]),
        ("Big ones sink.", "big, large", [("Big", "Large")]),
        ("It is a big one.", "big > enormous, large", [("a big", "an enormous", "a large")]),
        ("An enormous one.", "enormous > immense", [("enormous", "immense")]),
        ("An enormous one.", "enormous > huge", [("An enormous", "A huge")]),
        (
            "So this idea won.",
            "this > such an\nidea > plan, outline",
            [("this", "such an"), ("idea", "outline")],
        ),
        ("a big dog, a big cat", "big > large | before: cat", [("big", "large")]),
        ("so big that", "big > large | not after: so", []),
        ("too big a cat", "@pets = cat, dog\nbig > large | before: DET @pets", [("big", "large")]),
        ("it is so big", "big > large | after: BE *", [("big", "large")]),
        ("big, if not very far", "big > large | before: ... far", [("big", "large")]),
        ("big, if not very far", "big > large | before: .. far", []),
        ("It is big. It is far.", "big > large | before: ... far", []),
        ("Far off. It is big", "big > large | after: far ...", []),
        ("big" + " and so on" * 9 + " far", "big > large | around: far", [("big", "large")]),
        ("big and vast", "big > large\n| not after: and\nvast > huge", [("big", "large")]),
        ("big for a theory of the bang", "big > large | not near: bang", []),
        ("in order to go", "in order to >> to\norder > command", [("in order to", "to")]),
        ("It’s true, it is so", "it is >> it's", [("it is", "it’s")]),
        ("a big and large thing", "big > large", []),
        ("a big dog and a vast cat", "big > large\nvast > large", [("big", "large")]),
        ("the Big Apple", "big, large", []),
        ("Big Sur is far.", "big, large", []),
        ("Ask Dr. Swift now.", "swift, quick", []),
        ("Swift left, and we thanked Swift.", "swift, quick", []),
        ("Stratford upon Avon", "upon >> on", []),
        ("BIG news, big-hearted, big_name", "big, large", []),
        ('"A big day," he said.', "big, large", []),
    ],
)
def test_what_a_line_offers(text, lines, expected):
    assert options(text, lines) == expected


def test_forms_agree():
    lines = "begin/begins/began/begun/beginning, start\ncarry out > perform"
    assert options("It begins.", lines, "verbs.txt") == [("begins", "starts")]
    assert options("She carried out tests.", lines, "verbs.txt") == [("carried out", "performed")]
    assert options("Two cities.", "city, town", "nouns.txt") == [("cities", "towns")]
    ambiguous = "set/sets/set/set/setting >> lay out/lays out/laid out/laid out/laying out"
    assert options("It set terms and sets rules.", ambiguous, "verbs.txt") == [("sets", "lays out")]
    assert verb_forms("agree") == ["agree", "agrees", "agreed", "agreed", "agreeing"]
    assert verb_forms("convey")[1:3] == ["conveys", "conveyed"]
    assert noun_forms("approach") == ["approach", "approaches"]


def test_a_word_is_not_repeated_from_another_sentence():
    between = "Then the wind fell, and it rained for a while. " * 4
    assert options(f"A big dog ran. {between}It sat.", "big > large") == [("big", "large")]
    assert options(f"A big dog ran. {between}A large cat sat.", "big > large") == []
    assert len(options(f"A big dog ran. {between}A big cat sat.", "big > large")) == 1


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("It is not just a nuisance but a disaster.", "but also"),
        ("They cut costs while continuing to provide care.", "keeping providing"),
        ("However, the plan failed.", "Yet"),
        ("Firstly, we ate. Secondly, we slept. Thirdly, we left.", "Third"),
    ],
)
def test_options_that_mislead_or_jar_are_not_offered(text, wrong):
    assert all(wrong not in offered for offered in options(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ms Li says the bridge will open in June.", {"says that"}),
        ("It will open in June, says the mayor.", set()),
        ("He said the word again.", set()),
        ("The server doesn't store it.", {"does not"}),
        ("Doesn't the server store it?", set()),
        ("The ferry stopped for about 40 minutes.", {"around", "roughly"}),
        ("They talked about 40 books.", set()),
        ("It needs a file which lists the hosts.", {"that"}),
        ("It needs a file, which lists the hosts.", set()),
    ],
)
def test_grammar_is_varied_only_where_it_is_free(text, expected):
    tokens = tokenize(text)
    label_parts_of_speech(text, tokens)
    offered = [each for found in find_candidates(tokens, english()) for each in found.options]
    assert {option.wording for option in offered if option.trusted} == expected


def published(text):
    """Every text that one edit gives, if the model objects to nothing."""
    tokens = tokenize(text)
    label_parts_of_speech(text, tokens)
    built = find_constructions(text, tokens, english_constructions())
    found = make_slots(text, tokens, with_constructions(find_candidates(tokens, english()), built))
    return {edited(text, [Edit(s.start, s.end, o)]) for s in found for o in s.options[1:]}


@pytest.mark.parametrize(
    "text",
    [
        "{However,|But} the ferry was late.",
        "{But|However,} Ann Li has doubts.",
        "Some fruits ({e.g.,|for example,} limes) are sour.",
        '"It leaks," {Ann Li said|said Ann Li}.',
        '"It leaks," {says Li|Li says}.',
        "The pump uses the water twice, {reducing|thereby reducing} the bill.",
        "The vote will settle {the city’s future|the future of the city}.",
        "{The success of the project|The project's success} is in doubt.",
        "The ferry {is able to|can} carry cars.",
        "The scheme not only cuts waste {but also|but} saves money.",
        "The town hopes to repair the bridge {and|and to} attract tourists.",
        "The mayor, Ann Li, {says|says that} the bridge is safe.",
        "She {knew|knew that} the bridge was unsafe.",
        "It doesn't float, and {I am|I'm} leaving.",
    ],
)
def test_constructions_are_offered(text):
    old, new = (re.sub(r"{(.*)\|(.*)}", side, text) for side in (r"\1", r"\2"))
    assert new in published(old)


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("However hard we tried, it sank.", "But"),
        ("But a good one.", "However"),
        ("It works by sorting the waste, reducing its bulk and burning it.", "thereby"),
        ("They love the city's history and culture.", "of the city"),
        ("We can try to repair the bridge and sell the boat.", "and to"),
        ("The gang who claimed responsibility said nothing.", "claimed that"),
        ("Their newly found strength is real.", "found that"),
        ("She thinks that goal can be met.", "thinks goal"),
        ("You tell the world that you, too, care.", "world you"),
        ("It gets some or all of its food there.", "all its"),
        ("He helped to feed the poor and to house them.", "helped feed"),
        ("With respect to cost, it wins.", "regards"),
        ("Individuals can refuse, but groups cannot.", "People"),
        ("The placebo had a significant effect on sleep.", "impact"),
        ("The defendant had a moral duty to stop.", "ethical"),
        ("The police are investigating whether it was theft.", "exploring"),
        ("There was a dramatic decline in frog numbers.", "reduction"),
        ("A unique feature is the way they feed.", "distinctive"),
        ("These cards were designed especially for children.", "particularly"),
    ],
)
def test_edits_that_change_the_sense_or_break_the_grammar_are_not_offered(text, wrong):
    assert not [each for each in published(text) if wrong in each]


def test_a_construction_never_loses_a_name():
    tokens = tokenize(text := "They met both Li and Kim, and then The Who.")
    rules = read_lines("x", "both NAME => {2}\nthe NAME => {2}", parse_construction)
    found = find_constructions(text, tokens, list(rules))
    assert [option.wording for each in found for option in each.options] == ["Li"]


def test_an_unlikely_option_passes_only_beside_an_unlikely_original():
    lexicon = {("big",): [o for _, o in parse("x.txt", "big >> large")]}
    (candidate,) = find_candidates(tokenize("It is big."), lexicon)
    fits = Fit(-4, [-5]), Fit(-1, [-5]), Fit(-9, [-8])
    assert [bool(fitting(candidate, fit)) for fit in fits] == [True, False, False]


def test_a_strict_option_needs_more_of_the_model():
    lexicon = {("big",): [o for _, o in parse("x.txt", "big >> large\nbig >> vast | strict")]}
    (candidate,) = find_candidates(tokenize("It is big."), lexicon)
    assert [o.wording for o in fitting(candidate, Fit(-1, [-3, -3]))] == ["large"]
    assert [o.wording for o in fitting(candidate, Fit(-1, [-3, -2]))] == ["vast", "large"]


def test_articles_follow_the_sound():
    for word in "honest hour apple unusual unimportant uninformed urgent onerous upbeat".split():
        assert article_for(word) == "an", word
    for word in "unique useful united usual ubiquitous european one huge unanimous".split():
        assert article_for(word) == "a", word


@pytest.mark.parametrize("line", ["a, b | beside: c", "a, b | before: GERUND", "a, b | after: @x"])
def test_a_faulty_line_is_named(line):
    with pytest.raises(ValueError, match=r"x\.txt, line 2"):
        list(parse("x.txt", f"# heading\n{line}"))


def test_no_option_adds_or_removes_a_negation_or_a_number():
    fixed = re.compile(
        r"\b(?:no|not|never|none|nor|neither|nobody|nothing|nowhere|cannot|\w+n't|\w*\d\w*|two|"
        r"three|four|five|six|seven|eight|nine|ten|dozens?|hundreds?|thousands?|millions?)\b"
    )

    def found(wording):
        return [re.sub(r"\w+n't|cannot", "not", word) for word in fixed.findall(wording)]

    faults = [
        (words, option.wording, option.line)
        for words, offered in english().items()
        for option in offered
        if found(" ".join(words)) != found(option.wording)
        or not re.fullmatch(r"[a-z][a-z' -]*", option.wording)
    ]
    assert not faults


@pytest.mark.parametrize(
    "text",
    [
        'He said {"it is big"} and left.',
        "He said {“it’s big, the players’ ball”} and {„so“} and {«ja»}.",
        "He said {'it isn't big'} about the '90s.",
        "He said {‘the players’ ball is big’} twice.",
        'He said {“mixed marks"} here.',
        'Speech may {"run on past the paragraph}',
        '{and end in the next,"} he said.',
        "The players' union bought a 27\" screen, didn’t it?",
    ],
)
def test_quotations_are_found(text):
    plain = re.sub("[{}]", "", text)
    assert [plain[a:b] for a, b in quoted_spans(plain)] == re.findall("{(.*?)}", text)


PIECES = [" ".join(words) for words in sorted(english())[::7]]
PIECES += ["a", "an", "the", ",", ".", '"', "“", "”", "Acme", "12", "not", "İ", "\u0301"] * 40


@given(st.lists(st.sampled_from(PIECES), max_size=40).map(" ".join))
def test_any_choice_keeps_names_numbers_and_quotations(text):
    found = slots(text)
    assert [slot.options[0] for slot in found] == [text[s.start : s.end] for s in found]
    assert all(one.end <= two.start for one, two in pairwise(found))
    changed = edited(text, [Edit(s.start, s.end, s.options[-1]) for s in found])
    assert re.findall("Acme|12", changed) == re.findall("Acme|12", text)
    assert all(text[start:end] in changed for start, end in quoted_spans(text))


def test_other_languages_are_left_alone_with_a_reason(key):
    text = "Le conseil a pris une décision importante : le rôle du pont reste crucial et vital."
    (marked,) = Watermarker().mark([text])
    assert marked.text == text
    assert "not English" in marked.notes[0]
    assert not Watermarker().mark(["For example:\n\nGrant access:"])[0].notes


@pytest.mark.models
def test_the_model_removes_options_that_read_badly():
    texts = [
        "The museum has started a new programme, and volunteers play a crucial role in it.",
        "The " + "very " * 700 + "long report shows how trust plays a crucial role.",
    ]
    short, long = LocalProposer().propose(texts)
    assert any("vital" in option for slot in short for option in slot.options)
    assert any("crucial" in slot.options[0] for slot in long)

    text = "She drank a cup of strong tea before the meeting began."
    lexicon = {("strong",): [o for _, o in parse("x.txt", "strong > muscular, black")]}
    tokens = tokenize(text)
    (candidate,) = find_candidates(tokens, lexicon)
    (fit,) = load_judge(LocalProposer().model, "cpu").fits(text, tokens, [candidate])
    assert [option.wording for option in fitting(candidate, fit)] == ["black"]


@pytest.mark.models
def test_a_model_that_cannot_be_loaded_is_named(tmp_path):
    with pytest.raises(WardError, match="Could not load"):
        list(LocalProposer(str(tmp_path)).propose(["Volunteers play a crucial role in the work."]))


def test_packed_layers_give_the_logits_of_the_plain_model():
    import torch
    from transformers import RobertaConfig, RobertaForMaskedLM

    from ward_plugins.mark.edit.local.packing import pack_linear_layers

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    model = RobertaForMaskedLM(RobertaConfig(vocab_size=99, num_hidden_layers=2, **sizes)).eval()
    ids = torch.randint(3, 99, (1, 20))
    with torch.inference_mode():
        plain = model(ids).logits
        pack_linear_layers(model)
        torch.testing.assert_close(model(ids).logits, plain)


@pytest.mark.parametrize(
    ("saved", "reported"), [("BertForPreTraining", False), ("BertModel", True)]
)
def test_only_missing_weights_are_reported(tmp_path, saved, reported, caplog):
    import transformers

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=9, num_hidden_layers=1, **sizes)
    getattr(transformers, saved)(config).save_pretrained(tmp_path)
    transformers.BertTokenizer().save_pretrained(tmp_path)
    transformers.logging.add_handler(caplog.handler)
    try:
        load_judge(str(tmp_path), "cpu")
    finally:
        logging.getLogger("transformers").removeHandler(caplog.handler)
    assert ("LOAD REPORT" in caplog.text) == reported
