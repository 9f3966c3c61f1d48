import math

import pytest
import torch
from transformers import AutoTokenizer

from support.tiny_lm import END, SIZE, WORDS, tiny_model
from ward_plugins import Scheme, WardError, WardLogitsProcessor, detect


def generate(model, processor, folder, prompts=("bab dad fig",), **options):
    tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="left", pad_token="<end>")
    inputs = tokenizer(list(prompts), padding=True, return_tensors="pt")
    options = {"do_sample": True, "max_new_tokens": 60, "suppress_tokens": [END], **options}
    rows = model.generate(**inputs, logits_processor=[processor], **options)
    return tokenizer.batch_decode(rows[:, inputs["input_ids"].shape[1] :])


@pytest.mark.parametrize(("h", "gamma"), [(2, 0.25), (0, 0.25), (1, 0.5), (5, 0.1)])
def test_detect_finds_the_output_under_its_key_and_collection_only(folder, owner, h, gamma):
    scheme = Scheme(unit="tokens", h=h, gamma=gamma, tokenizer=folder)
    processor = WardLogitsProcessor(scheme, key=owner, collection="news")
    [text] = generate(tiny_model(), processor, folder)
    assert detect(text, key=owner, scheme=scheme, collection="news").verdict == "found"
    assert detect(text, key=owner, scheme=scheme).verdict == "not-found"
    assert detect(text, key=owner, scheme=scheme, layer="scan").verdict == "not-found"


@pytest.mark.parametrize("h", [0, 1, 2, 3])
def test_each_layer_lifts_exactly_the_tokens_that_the_detector_calls_green(folder, owner, h):
    scheme = Scheme(unit="tokens", h=h, gamma=0.25, tokenizer=folder)
    ids = torch.tensor([[9, 40, 41, 300], [7, 7, 200, 11]])
    scores = torch.randn(2, SIZE)
    before = scores.clone()
    lift = WardLogitsProcessor(scheme, key=owner, scan_delta=2)(ids, scores) - scores
    assert torch.equal(scores, before)
    for row, context in enumerate(ids[:, 4 - h :].tolist()):
        for token in range(3, SIZE, 13):
            text = " ".join(WORDS[each - 3] for each in [*context, token])
            audit, scan = (
                detect(text, key=owner, scheme=scheme, layer=layer).green
                for layer in ("audit", "scan")
            )
            assert lift[row, token].item() == pytest.approx(3.5 * audit + 2 * scan, abs=1e-5)


def test_the_green_share_of_a_flat_model_is_what_theory_gives(folder, owner):
    processor = WardLogitsProcessor(Scheme.ward(folder), key=owner, delta=2)
    contexts = torch.arange(400).reshape(200, 2)
    biased = processor(contexts, torch.zeros(200, 5000))
    share = (biased.softmax(-1) * (biased > 0)).sum(-1).mean().item()
    assert share == pytest.approx(math.exp(2) / (math.exp(2) + 3), abs=0.003)


def test_generate_adds_delta_before_temperature_and_top_k(folder, owner):
    processor = WardLogitsProcessor(Scheme.ward(folder), key=owner)
    ids = torch.tensor([[5, 6, 7]])
    output = tiny_model().generate(
        ids,
        logits_processor=[processor],
        do_sample=True,
        temperature=0.5,
        top_k=20,
        max_new_tokens=1,
        output_scores=True,
        output_logits=True,
        return_dict_in_generate=True,
    )
    kept = output.scores[0].isfinite()
    assert kept.sum() == 20
    assert torch.allclose(output.scores[0][kept], (output.logits[0][kept] + 3.5) / 0.5)


@pytest.mark.parametrize("preset", [Scheme.ward, Scheme.unigram])
@pytest.mark.parametrize("logits", [SIZE - 50, SIZE + 29])
def test_more_or_fewer_logits_than_tokens(folder, owner, preset, logits):
    processor = WardLogitsProcessor(preset(folder), key=owner)
    ids = torch.tensor([[5, 6]])
    usual = processor(ids, torch.zeros(1, SIZE))
    shared = min(logits, SIZE)
    assert torch.equal(processor(ids, torch.zeros(1, logits))[:, :shared], usual[:, :shared])
    [text] = generate(tiny_model(logits), processor, folder)
    assert detect(text, key=owner, scheme=preset(folder)).verdict == "found"


@pytest.mark.parametrize("length", [0, 1])
def test_fewer_than_h_tokens_leave_the_logits_alone(folder, owner, length):
    scores = torch.randn(3, SIZE)
    processor = WardLogitsProcessor(Scheme.ward(folder), key=owner)
    assert torch.equal(processor(torch.ones(3, length, dtype=torch.long), scores), scores)


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        (torch.float32, {}),
        (torch.float32, {"num_beams": 3, "do_sample": False, "no_repeat_ngram_size": 2}),
        (torch.bfloat16, {}),
    ],
)
def test_left_padding_beams_and_bfloat16(folder, owner, dtype, options):
    scheme = Scheme.ward(folder)
    prompts = ["bab", "dad fig gum lip mop"]
    processor = WardLogitsProcessor(scheme, key=owner)
    for text in generate(tiny_model().to(dtype), processor, folder, prompts, **options):
        assert detect(text, key=owner, scheme=scheme).verdict == "found"


@pytest.mark.parametrize("preset", [Scheme.ward, Scheme.unigram])
def test_dtype_changes_no_colour_and_banned_tokens_stay_banned(folder, owner, preset):
    processor = WardLogitsProcessor(preset(folder), key=owner, scan_delta=2)
    ids, scores = torch.tensor([[5, 6]]), torch.zeros(1, SIZE)
    scores[0, ::2] = -math.inf
    expected = processor(ids, scores)
    assert expected[0, ::2].isneginf().all()
    for dtype in (torch.bfloat16, torch.float16, torch.float64):
        biased = processor(ids, scores.to(dtype))
        assert biased.dtype == dtype
        assert torch.equal(biased.float(), expected)


def test_the_repr_has_settings_and_no_secret(folder, key):
    processor = WardLogitsProcessor(Scheme.ward(folder), scan_delta=2)
    assert repr(processor) == (
        f"WardLogitsProcessor('{processor.scheme.label}', key='acme', collection='default', "
        "delta=3.5, scan_delta=2)"
    )


def test_bad_settings_name_the_cause(folder, key):
    for scheme in (Scheme(), "ward"):
        with pytest.raises(WardError, match="token scheme"):
            WardLogitsProcessor(scheme)
    for delta in (0, -1, math.nan, math.inf):
        with pytest.raises(WardError, match="delta"):
            WardLogitsProcessor(Scheme.ward(folder), delta=delta)
