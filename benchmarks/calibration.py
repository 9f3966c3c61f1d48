"""How often each test accuses an innocent system: real answers, and a new key for every audit.

    python -m benchmarks.calibration replay-local.jsonl replay-chat.jsonl

The files are those of benchmarks.replay. Each kind of answer in each half of a file is one audit,
and all are repeated equally often.
"""

import argparse
import json
import math
import random
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import binom

from benchmarks.calibration_nulls import canary_audits, green_audits
from benchmarks.echo_nulls import Step, echo_audits, keyed_draws
from benchmarks.harness.results import write_result
from benchmarks.plotting import COLOURS, panels, save
from benchmarks.replay import passages
from ward_plugins import Scheme
from ward_plugins.core.alignment import Answer
from ward_plugins.core.detection import DEFAULT_ALPHA
from ward_plugins.core.names import NAME_COUNT, name_at
from ward_plugins.core.records import CanaryRecord
from ward_plugins.mark.canaries.template import MOST_NAMES
from ward_plugins.owner.keys import Key
from ward_plugins.owner.tokenizers import load_reader

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
NOMINAL = (1e-5, DEFAULT_ALPHA, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3)
GUESSES, CANARIES, KEYS_AT_ONCE = (1, 2, 3, 5, 10), 2, 10_000


class Audit(NamedTuple):
    lines: list[dict]
    kind: str

    @property
    def questions(self) -> list[str]:
        return [line["question"] for line in self.lines]

    @property
    def answers(self) -> list[str]:
        return [line["answers"][self.kind] for line in self.lines]


def read_audits(paths: list[Path]) -> Iterator[Audit]:
    for path in paths:
        lines = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        for half in (lines[: len(lines) // 2], lines[len(lines) // 2 :]):
            yield from (Audit(half, kind) for kind in lines[0]["answers"])


def green(preset, name: str, audit: Audit, number: int, keys: list[Key]) -> dict[str, np.ndarray]:
    results = green_audits(load_reader(preset(TOKENIZER)), audit.questions, audit.answers, keys)
    return {f"{name}, {test}": log10_p for test, log10_p in results.items()}


def echo(audit: Audit, number: int, keys: list[Key]) -> dict[str, np.ndarray]:
    steps = [
        Step(list(passages(line)), {"natural": (line["question"], line["answers"][audit.kind])})
        for line in audit.lines
    ]
    return {"echo, early stopping": echo_audits(steps, keyed_draws(keys), len(keys))}


def canary(audit: Audit, number: int, keys: list[Key]) -> dict[str, np.ndarray]:
    """Real answers hardly ever hold a name of the set, so this target also guesses some."""
    exchanges = []
    for at in range(CANARIES):
        guesses = random.sample(range(NAME_COUNT), GUESSES[number % len(GUESSES)])
        text = " ".join([audit.answers[at], *map(name_at, guesses)])
        template = CanaryRecord(original=f"story {at}", questions=("?",), names=(0,) * MOST_NAMES)
        exchanges.append((Answer(audit.questions[at], text), template))
    return {"canary, early stopping": canary_audits(exchanges, keys)}


TESTS = (
    partial(green, Scheme.ward, "green h=2"),
    partial(green, Scheme.unigram, "green h=0"),
    echo,
    canary,
)


def findings(log10_p: np.ndarray) -> list[int]:
    return [int((log10_p <= math.log10(alpha)).sum()) for alpha in NOMINAL]


def measure(audits: list[Audit], count: int) -> dict[str, object]:
    each = math.ceil(count / len(audits))
    found = defaultdict(lambda: np.zeros((len(audits), len(NOMINAL)), int))
    for test in TESTS:
        for number, audit in enumerate(audits):
            for start in range(0, each, KEYS_AT_ONCE):
                keys = [Key.generate("null") for _ in range(min(KEYS_AT_ONCE, each - start))]
                for name, log10_p in test(audit, number, keys).items():
                    found[name][number] += findings(log10_p)
    return {
        "audits": each * len(audits),
        "sets_of_answers": len(audits),
        "answers": sum(len(audit.lines) for audit in audits),
        "nominal": NOMINAL,
        "findings": {name: counts.sum(axis=0).tolist() for name, counts in found.items()},
        "worst_set_at_1_percent": {
            name: round(counts[:, NOMINAL.index(0.01)].max() / each, 4)
            for name, counts in found.items()
        },
    }


def plot(result) -> Path:
    figure, (ours, naive) = panels(1, 2, (9, 4.4), sharex=True, sharey=True)
    total, nominal = result["audits"], np.array(result["nominal"])
    for name, counts in result["findings"].items():
        axes = naive if "naive" in name else ours
        rates = np.where(counts, counts, np.nan) / total
        colour = COLOURS[("green h=2", "green h=0", "echo", "canary").index(name.split(",")[0])]
        style = "o--" if "early" in name else "o-"
        label = name.removesuffix(", naive z")
        axes.plot(nominal, rates, style, color=colour, markersize=4, label=label)
    for axes, title in ((ours, "This product's tests"), (naive, "A z-test that counts repeats")):
        low, high = np.array(binom.interval(0.99, total, nominal)) / total
        axes.fill_between(nominal, low, high, color="0.85", label="an exact test, 99% range")
        axes.axvline(DEFAULT_ALPHA, ymax=0.6, color="0.4", linestyle=":", linewidth=1)
        axes.set(xscale="log", yscale="log", title=title, xlabel="Nominal rate (alpha)")
        corner = "upper left" if axes is ours else "lower right"
        axes.legend(frameon=False, fontsize=8, handlelength=3, loc=corner)
    ours.set(ylabel=f"False findings in {total:,} audits, as a rate", ylim=(0.7 / total, 1))
    return save(figure, "calibration")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--audits", type=int, default=100_000, help="for each test")
    options = parser.parse_args()
    result = measure(list(read_audits(options.files)), options.audits)
    print(write_result("calibration", result), plot(result), sep="\n")


if __name__ == "__main__":
    main()
