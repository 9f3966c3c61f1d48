import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import torch

from support.tiny_lm import END, WORDS, end_after, save_tokenizer, tiny_model
from ward_plugins import ParaphraseMarker, Scheme, WardError, Watermarker, detect
from ward_plugins.mark.base import Prose, Skipped
from ward_plugins.mark.paraphrase.rewriter import Rewriter, _FairEnding
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.tokenizers import load_reader

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def texts(count, words=40):
    return [" ".join(random.Random(seed).sample(WORDS, words)) for seed in range(count)]


def prose(text, rewritable=True, protected=()):
    return Prose(text, rewritable, lambda start, end: True, protected)


@pytest.fixture
def ledger(owner, tmp_path):
    Ledger.create(tmp_path / "ledger", owner.fingerprint)
    with Ledger(tmp_path / "ledger") as opened:
        yield opened


@pytest.fixture
def mark(owner, ledger):
    def run(marker, passages):
        passages = [prose(each) if isinstance(each, str) else each for each in passages]
        return list(marker.mark(passages, owner, ledger))

    return run


@pytest.fixture
def tiny(folder):
    def build(length=40, context=512, **settings):
        model = end_after(tiny_model(context=context), length)
        return ParaphraseMarker(model, **{"tokenizer": folder, "guard": False, **settings})

    return build


@pytest.mark.parametrize("scheme", ["ward", "unigram"])
def test_both_keys_mark_and_the_ledger_keeps_the_tokenizer(tiny, mark, owner, ledger, scheme):
    originals = [*texts(5), *texts(2, words=30)][::-1]
    records = mark(tiny(scheme=scheme, collection="news", batch_size=1), originals)
    assert [record.original for record in records] == originals
    pinned = records[0].scheme
    assert pinned.tokenizer_fingerprint and pinned.h == {"ward": 2, "unigram": 0}[scheme]
    assert ledger.tokenizer_json(pinned)
    moved = pinned.model_copy(update={"tokenizer": "gone"})
    assert load_reader(moved, ledger).scheme.label == pinned.label
    published = " ".join(record.published for record in records)
    assert "<think>" not in published
    for layer in ("audit", "scan"):
        settings = {"key": owner, "scheme": pinned, "layer": layer, "collection": "news"}
        assert detect(published, **settings).verdict == "found"
        assert detect(" ".join(originals), **settings).verdict == "not-found"


def test_the_paper_preset_rewrites_whole_documents_for_the_audit_key_alone(folder, owner, ledger):
    marker = ParaphraseMarker.paper(end_after(tiny_model(), 80), tokenizer=folder)
    document = "\n\n".join(texts(2))
    [marked] = Watermarker(key=owner, ledger=ledger.path, marker=marker).mark([document])
    [record] = ledger.records()
    assert (record.original, record.published) == (document, marked.text)
    assert not record.scannable
    assert detect(marked.text, key=owner, scheme=record.scheme).verdict == "found"
    assert detect(marked.text, key=owner, scheme=record.scheme, layer="scan").verdict == "not-found"


def test_a_rerun_gives_the_same_text_without_loading_a_model(tiny, folder, owner, ledger):
    documents = [*texts(2), "Yes."]
    first = Watermarker(key=owner, ledger=ledger.path, marker=tiny()).mark(documents)
    assert [each.text for each in first] != documents
    unloadable = ParaphraseMarker(f"{folder}/absent", tokenizer=folder)
    again = Watermarker(key=owner, ledger=ledger.path, marker=unloadable).mark(documents)
    assert [each.text for each in again] == [each.text for each in first]


def test_a_record_is_reused_exactly_where_a_new_one_would_have_its_id(tiny, mark, tmp_path):
    [record] = mark(tiny(), texts(1))
    save_tokenizer(tmp_path / "copy")
    save_tokenizer(tmp_path / "other", WORDS[::-1])
    assert tiny(delta=2).can_reuse(record)
    assert tiny(tokenizer=tmp_path / "copy").can_reuse(record)
    assert not tiny(tokenizer=tmp_path / "other").can_reuse(record)
    assert not tiny(scheme="unigram").can_reuse(record)
    assert not tiny(collection="news").can_reuse(record)


def test_skipped_passages_say_why_and_the_batch_goes_on(tiny, mark):
    [usual], [long] = texts(1), texts(1, words=200)
    results = mark(tiny(), ["", "  ", "Yes.", "bab dad", prose(usual, False), long, usual])
    assert results[:4] == [Skipped("too little text")] * 4
    assert "markup" in results[4].reason
    assert "512 tokens" in results[5].reason
    assert results[6].edits


def test_a_rewrite_that_never_ends_is_retried_and_then_the_original_stays(tiny, mark, caplog):
    marker = tiny(length=1000)
    [record] = mark(marker, texts(1, words=10))
    assert record.published == record.original
    assert marker.outcomes == {"cut off": 3}
    assert "1 of 1 passages stay as they are" in caplog.text


def test_protected_terms_hold_even_without_the_guard(tiny, mark):
    marker = tiny()
    [record] = mark(marker, [prose("Acme Cloud " + texts(1)[0], protected=[(0, 10)])])
    assert not record.edits
    assert marker.outcomes == {"protected terms": 3}


def test_only_rejected_passages_are_retried_and_with_less_bias(tiny, mark):
    marker = tiny(guard=True)
    easy, hard, hopeless, numbered = originals = [*texts(3), "in 1999 " + texts(4)[3]]
    verdicts = {easy: [True], hard: [False, False, True], hopeless: [False] * 3, numbered: []}
    marker._entailment = SimpleNamespace(
        is_ordinary=bool, both_ways=lambda original, _: verdicts[original].pop(0)
    )
    records = mark(marker, originals)
    assert [bool(record.edits) for record in records] == [True, True, False, False]
    assert [record.delta for record in records[:2]] == pytest.approx([3.5, 2.1])
    assert marker.outcomes == {"accepted": 2, "meaning": 5, "numbers": 3}


@pytest.mark.parametrize("scheme", ["ward", "unigram"])
def test_a_back_end_that_ignores_the_bias_is_an_error(tiny, mark, scheme):
    marker = tiny(scheme=scheme)
    generate = marker.model.generate
    marker.model.generate = lambda logits_processor, **options: generate(**options)
    with pytest.raises(WardError, match="carry no mark"):
        mark(marker, texts(16))


def test_a_back_end_that_returns_its_input_is_noticed(tiny, mark):
    def echo(input_ids, **_):
        return torch.cat([input_ids, input_ids[:, -41:]], dim=1)

    marker = tiny()
    marker.model.generate = echo
    assert not mark(marker, texts(1))[0].edits
    assert marker.outcomes == {"unchanged": 3}
    with pytest.raises(WardError, match="returns its input"):
        mark(marker, texts(16))


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError(),
        RuntimeError("MPS backend out of memory (MPS allocated: 9.01 GB, max allowed: 9.07 GB)."),
    ],
)
def test_running_out_of_memory_halves_the_batch(tiny, mark, error):
    marker = tiny()
    generate, room = marker.model.generate, 2

    def cramped(**options):
        if len(options["input_ids"]) > room:
            raise error
        return generate(**options)

    marker.model.generate = cramped
    assert all(record.edits for record in mark(marker, texts(5)))
    room = 0
    with pytest.raises(WardError, match="smaller model"):
        mark(marker, texts(5))


def test_the_bias_does_not_move_the_end_of_a_rewrite():
    scores = torch.tensor([[1.0, 2.0, 0.5]])
    for lift in ([3.5, 0, 0], [0, 3.5, 0], [0, 0, 3.5]):
        biased = _FairEnding(lambda _, s, lift=lift: s + torch.tensor(lift), [END])(None, scores)
        assert biased[0, END] - biased[0, 1:].max() == -1


def test_thinking_is_off_and_a_model_without_a_chat_template_works(folder, tiny, mark, tmp_path):
    rewriter = Rewriter(folder, folder, device="cpu", whole_documents=False)
    assert rewriter.request(prose(texts(1)[0])).prompt[-1] == END
    save_tokenizer(tmp_path / "base", template=None)
    assert mark(tiny(tokenizer=tmp_path / "base"), texts(1))[0].edits


def test_a_pickle_leaves_the_loaded_model_behind(folder, mark):
    marker = ParaphraseMarker(folder, guard=False, attempts=1, device="cpu")
    mark(marker, texts(1, words=8))
    pickled = pickle.dumps(marker)
    assert len(pickled) < 2000
    copy = pickle.loads(pickled)
    assert repr(copy) == repr(marker) != repr(ParaphraseMarker(folder, guard=False, attempts=2))
    assert len(mark(copy, texts(1, words=8))) == 1


def test_threads_can_share_a_marker(tiny, owner, ledger):
    watermarker = Watermarker(key=owner, ledger=ledger.path, marker=tiny())
    with ThreadPoolExecutor(4) as pool:
        marked = list(pool.map(lambda text: watermarker.mark([text])[0].text, texts(4)))
    assert [len(text.split()) for text in marked] == [40] * 4
    assert not set(marked) & set(texts(4))


@pytest.mark.parametrize("format", ["markdown", "html", "text"])
@pytest.mark.parametrize("start", ["1. *Odd* <b>", "# a_b & [c](d)", "{{ x", "Two\n\nparts"])
def test_an_unguarded_rewrite_is_published_as_one_known_passage(tiny, owner, ledger, format, start):
    marker = tiny()
    rewrite = marker._rewriter.rewrite
    marker._rewriter.rewrite = lambda *job: [f"{start} {text}." for text in rewrite(*job)]
    watermarker = Watermarker(key=owner, ledger=ledger.path, marker=marker)
    original = f"<p>{texts(1)[0]}.</p>" if format == "html" else f"{texts(1)[0]}."
    [marked] = watermarker.mark([original], format=format)
    assert marked.text != original
    assert watermarker.mark([marked.text], format=format)[0].text == marked.text
    assert len(ledger) == 1


def test_making_a_marker_loads_no_torch():
    code = (
        "import sys, pickle, ward_plugins; pickle.dumps(ward_plugins.ParaphraseMarker.paper());"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_retired_collection_is_refused(tiny, mark, ledger):
    ledger.set_fact("retired/news", "disclosed")
    with pytest.raises(WardError, match="new collection"):
        mark(tiny(collection="news"), texts(1))
    assert mark(tiny(), texts(1))[0].edits


def test_a_scheme_with_another_tokenizer_is_refused(tiny, mark, tmp_path):
    save_tokenizer(tmp_path, WORDS[::-1])
    with pytest.raises(WardError, match="not the model's"):
        mark(tiny(scheme=Scheme.ward(str(tmp_path))), texts(1))


def test_what_cannot_be_loaded_is_named(folder, mark, tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    with pytest.raises(WardError, match="Could not load"):
        mark(ParaphraseMarker(tmp_path / "empty"), texts(1))
    with pytest.raises(WardError, match="device 'gpu'"):
        mark(ParaphraseMarker(folder, device="gpu"), texts(1))
    with pytest.raises(WardError, match="save_pretrained"):
        ParaphraseMarker(tiny_model())
    monkeypatch.setattr("ward_plugins.mark.devices.best_device", lambda: "cpu")
    with pytest.raises(WardError, match="no GPU"):
        mark(ParaphraseMarker(), texts(1))


@pytest.mark.parametrize(
    "setting",
    [{"delta": 0}, {"scan_delta": -1}, {"attempts": 0}, {"scheme": "kgw"}, {"scheme": Scheme()}],
)
def test_bad_settings_are_refused_at_once(setting):
    with pytest.raises(WardError, match=next(iter(setting))):
        ParaphraseMarker(**setting)


@pytest.mark.models
def test_a_real_model_writes_text_that_detect_finds(mark, owner):
    originals = [
        "The harbour closes during the winter storms, and the fishing crews spend those weeks "
        "mending their nets and painting their boats.",
        "Volunteers planted young trees along the river, hoping that the roots would hold the "
        "banks together during the next flood.",
        "The library now stays open late in the evening, which gives students a quiet place to "
        "work after their classes have finished.",
    ]
    torch.manual_seed(0)
    records = mark(ParaphraseMarker(SMOL, guard=False, device="cpu"), originals)
    published = " ".join(record.published for record in records)
    assert detect(published, key=owner, scheme=Scheme.ward(SMOL)).verdict == "found"
    assert detect(" ".join(originals), key=owner, scheme=Scheme.ward(SMOL)).verdict == "not-found"
