"""The blocks of docs/paraphrase.md that need a model."""

import re

import pytest
import torch

from support.paths import ROOT

pytestmark = pytest.mark.models

PAGE = (ROOT / "docs" / "paraphrase.md").read_text(encoding="utf-8")
REWRITE, GENERATE = re.findall(r"test_manual.py -->\n```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(autouse=True)
def repeatable(saved_owner):
    torch.manual_seed(0)


def test_rewriting_with_a_small_model_in_place_of_the_default():
    small = 'ParaphraseMarker("HuggingFaceTB/SmolLM2-135M-Instruct", attempts=1, '
    names = {}
    exec(REWRITE.replace("ParaphraseMarker(", small), names)
    outcomes = names["marker"].outcomes
    assert outcomes.total() == 1
    assert (names["marked"].text != names["text"]) == ("accepted" in outcomes)


def test_generating(capsys):
    exec(GENERATE, {})
    assert capsys.readouterr().out == "found\n"
