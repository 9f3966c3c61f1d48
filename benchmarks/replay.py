"""Queries that the echo test needs on recorded answers, over shuffled orders.

    python -m benchmarks.replay replay-local.jsonl replay-chat.jsonl

Each line has an `original`, its `draws`, a `question` and `answers` by kind of target. The scoring
was tuned on the first half of each file, so the second half is reported apart.
"""

import argparse
import json
import math
from pathlib import Path

import numpy as np

from benchmarks.harness.results import write_result
from ward_plugins.core import echo
from ward_plugins.core.alignment import Answer
from ward_plugins.core.detection import DEFAULT_ALPHA
from ward_plugins.core.records import Draw, EditRecord
from ward_plugins.core.scheme import Scheme

ORDERS = 1001


def passages(line):
    start = 0
    for text in line["original"].split("\n\n"):
        draws = [
            Draw(**{**draw, "start": draw["start"] - start, "end": draw["end"] - start})
            for draw in line["draws"]
            if start <= draw["start"] < start + len(text)
        ]
        if draws:
            yield EditRecord(original=text, scheme=Scheme(), delta=0, draws=tuple(draws))
        start += len(text) + 2


def log_factors(line, kind):
    answers = [Answer(line["question"], line["answers"][kind])]
    return sum(echo.score_passage(record, answers).log_factors for record in passages(line))


def queries_needed(rows):
    totals = enumerate(np.cumsum(rows, axis=0), start=1)
    enough = (
        count for count, total in totals if echo.ALL_IN.log_e(total) >= -math.log(DEFAULT_ALPHA)
    )
    return next(enough, math.inf)


def summary(rows):
    rng = np.random.default_rng(0)
    needed = [queries_needed(rng.permutation(rows)) for _ in range(ORDERS)]
    median, total = float(np.median(needed)), np.sum(rows, axis=0)
    return {
        "answers": len(rows),
        "median_queries": None if math.isinf(median) else int(median),
        "orders_found": round(float(np.isfinite(needed).mean()), 3),
        "log10_e_use": round(echo.ALL_IN.log_e(total) / math.log(10), 1),
        "log10_e_avoidance": round(echo.ALL_IN.log_e(total, avoidance=True) / math.log(10), 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    result = {}
    for path in parser.parse_args().files:
        lines = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        for kind in lines[0]["answers"]:
            rows = np.array([log_factors(line, kind) for line in lines])
            half = len(rows) // 2
            parts = {"tuned on": rows[:half], "held out": rows[half:], "all": rows}
            result[f"{path.stem}, {kind}"] = {name: summary(part) for name, part in parts.items()}
    print(write_result("replay", result).read_text())


if __name__ == "__main__":
    main()
