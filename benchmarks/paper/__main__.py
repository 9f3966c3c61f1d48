"""Run the Ward paper's experiment. Every generation is cached, so a stopped run resumes."""

import argparse
import json
import re
import sys
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from benchmarks.harness.cache import cache_folder
from benchmarks.harness.models import Generator
from benchmarks.harness.results import FOLDER, write_result
from benchmarks.paper.cells import METHODS, every_cell
from benchmarks.paper.compliance import prying, without_the_answer
from benchmarks.paper.experiment import Experiment, Row
from benchmarks.paper.plots import draw
from benchmarks.paper.profiles import MODEL_HELP, PROFILES, Profile, chat_model
from benchmarks.paper.quality import text_quality
from ward_plugins.errors import WardError

_CHAT_MODELS = ("target", "helper", "judge")
_LOCAL_MODELS = ("paraphraser", "scorer", "summariser")
_RANGES = ("groups", "training_groups")
_SIZES = "documents baseline_documents training_documents words answer_tokens seeds judged".split()
_PLOTS = FOLDER.parents[1] / "docs" / "plots"


def run(farad: Path, profile: Profile, name: str, results: Path, plots: Path) -> dict[str, Any]:
    experiment = Experiment(farad, profile)
    result: dict[str, Any] = {"profile": _described(profile), "complete": False, "rows": []}
    results.mkdir(parents=True, exist_ok=True)
    for cell in profile.cells:
        for seed in range(profile.seeds):
            result["rows"].append(experiment.run(cell, seed))
            print(_line(result["rows"][-1]), flush=True)
        write_result(name, result, results)
    draw(result["rows"], plots, name)

    hard = experiment.world("hard")
    methods = {cell.method for cell in profile.cells}
    marks = [method for method in ("ward", "unigram", "default") if method in methods]
    result["quality"] = text_quality(profile, hard, marks)
    result["prying"] = prying(profile, hard)
    result["without_the_answer"] = without_the_answer(profile, experiment.world("easy"))
    for part in ("quality", "prying", "without_the_answer"):
        print(part, json.dumps(result[part]))
    result["complete"] = True
    print(f"Wrote {write_result(name, result, results)}, and plots in {plots}.")
    return result


def _line(row: Row) -> str:
    side = {0: "OUT", 1: "IN"}.get(row["share"], f"{row['share']:.0%}")
    changes = " ".join(f"{name}={value}" for name, value in row["changes"].items())
    outcome = row.get("skipped") or f"{row['verdict']} after {row['queries']}"
    p = f", log10 p {row['log10_p']}" if "log10_p" in row else ""
    return f"{row['method']:9}{side:4}{changes:36} {outcome}{p}"


def _described(profile: Profile) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, Generator):
            runtime = "an endpoint" if "://" in value.runtime else value.runtime
            return f"{plain(value.model)} on {runtime}"
        if isinstance(value, range):
            return f"{value.start}-{value.stop - 1}"
        return Path(value).name if isinstance(value, str) else value

    return {f.name: plain(getattr(profile, f.name)) for f in fields(profile) if f.name != "cells"}


def _range(text: str) -> range:
    if not (match := re.fullmatch(r"(\d{1,6})-(\d{1,6})", text)):
        raise argparse.ArgumentTypeError("give the first and last group, such as 0-99")
    return range(int(match[1]), int(match[2]) + 1)


def _size(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number above 0")
    return int(text)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.paper", description=__doc__, epilog=MODEL_HELP
    )
    parser.add_argument("farad", type=Path, help="the folder of 0000.json, 0001.json and so on")
    parser.add_argument("--profile", choices=PROFILES, default="smoke")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--every-cell", action="store_true", help="also those that small omits")
    parser.add_argument("--output", type=Path, help="a folder for the result and the plots")
    for names, kind, metavar in [
        (_CHAT_MODELS, str, "MODEL"),
        (_LOCAL_MODELS, str, "NAME"),
        (_RANGES, _range, "FIRST-LAST"),
        (_SIZES, _size, "N"),
    ]:
        for name in names:
            parser.add_argument(f"--{name.replace('_', '-')}", type=kind, metavar=metavar)
    options = parser.parse_args(arguments)

    given = {name: value for name, value in vars(options).items() if value is not None}
    changes = {name: given[name] for name in (*_LOCAL_MODELS, *_RANGES, *_SIZES) if name in given}
    for name in _CHAT_MODELS:
        if spec := given.get(name, options.target):
            changes[name] = chat_model(spec)
    standard = PROFILES[options.profile]
    cells = every_cell() if options.every_cell else standard.cells
    chosen = tuple(cell for cell in cells if cell.method in options.methods)
    profile = replace(standard, cells=chosen, **changes)

    name = f"paper-{options.profile}"
    # Only the run that the docs describe replaces their figures.
    if profile == PROFILES["small"] and not options.output:
        run(options.farad, profile, name, FOLDER, _PLOTS)
    else:
        output = options.output or cache_folder() / name
        run(options.farad, profile, name, output, output)


if __name__ == "__main__":
    try:
        main()
    except WardError as error:
        sys.exit(str(error))
