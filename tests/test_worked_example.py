"""docs/example.md: its code runs, and its numbers follow from the formulas alone."""

import re

import numpy as np
import pytest

from support.paths import ROOT

PAGE = (ROOT / "docs/example.md").read_text(encoding="utf-8")
SCORES = [[3, 0], [3, 0, 0], [7.5, 5, 5, 2.5, 2.5, 0]]
GUESSES = [(0.15, 0.5, 0.9), (0.5, 1.3, 0.9), (0.1, 1.3, 0.2)]


def factors(strength):
    weights = [np.exp(strength * np.array(scores)) for scores in SCORES]
    return [(each[0], each.mean(), each[0] / each.mean()) for each in weights]


def value(strength, share):
    return share * np.prod([factor for *_, factor in factors(strength)]) + 1 - share


def test_the_page_has_the_numbers_that_the_auditor_gets(key):
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), names)
    e_value = 0.25 + sum(weight * value(*guess) for weight, *guess in GUESSES)
    assert names["report"].p_value == pytest.approx(1 / e_value)
    assert f"p = 1 / {e_value:.1f} = {1 / e_value:.3f}" in PAGE
    for weight, strength, share in GUESSES:
        assert f"| {weight} | {strength} | {share} | {value(strength, share):.1f} |" in PAGE
    for drawn, mean, factor in factors(1.3):
        cells = (f"{each:,.0f}" if each > 100 else f"{each:.1f}" for each in (drawn, mean))
        assert f"| {' | '.join(cells)} | {factor:.2f} |" in PAGE
    assert 0.5 * value(1.3, 0.9) ** 3 < 1 / 3e-5 < 0.5 * value(1.3, 0.9) ** 4
