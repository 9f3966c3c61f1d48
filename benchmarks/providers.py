"""Queries to p < 3e-5 against a strong model behind real retrieval, among rival articles.

    python -m benchmarks.providers FARAD_FOLDER [--sheets FOLDER] [--small] [--chat]

Ten owners each hold ten articles. One index has them all, with two rivals on the same facts for
each. A control has the unmarked originals instead. The strong model's replies are model-written and
recorded. Prompts without one are written to --sheets: have a model that knows nothing else fill in
the answers, and run this again. --small asks SmolLM2-360M instead. With --chat the articles are
marked with a strong model's options, not the default marker's.
"""

import argparse
import math
import os
import shutil
import statistics
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness.farad import DEVELOPMENT, REPORT, RIVALS, Article, articles, load_groups
from benchmarks.harness.marked import Marked, marked_articles
from benchmarks.harness.models import Generator
from benchmarks.harness.rag import Rag
from benchmarks.harness.recorded import FOLDER, NotRecorded, RecordedModel
from benchmarks.harness.results import write_result
from benchmarks.provider_world import PROMPTS, RETRIEVAL, owners, with_canaries
from ward_plugins import Limits, WardAuditor
from ward_plugins.audit.history import request_of
from ward_plugins.audit.scoring.locating import lists_in, reading_prompt
from ward_plugins.owner.ledger.audits import AuditLog
from ward_plugins.owner.ledger.database import Ledger

ARTICLES = 10


class Way(NamedTuple):
    """One way to audit."""

    style: str | None
    model_written: bool = False
    budget: int = 40
    ahead: int = 10
    """How many natural questions to put on a sheet, from the first that has no answer."""


WAYS = {
    "quote": Way("quote", budget=6),
    "natural": Way("natural"),
    "natural, model-written": Way("natural", model_written=True),
    "default": Way(None),
    "default, model-written": Way(None, model_written=True),
    "natural, with canaries": Way("natural", budget=6),
}
CONTROLS = {
    "control": Way(None, budget=20, ahead=20),
    "control, model-written": Way(None, model_written=True, budget=20, ahead=20),
}
AHEAD, PROBES_AHEAD = {"plain": 16, "defended": 40, "terse": 40}, 4
IN_PROSE = ("natural", "ordered")


def audit(owner: Marked, rag: Rag, way: Way, model: RecordedModel, sheet: str) -> dict | None:
    """None if replies are missing, which are then noted for the sheets."""
    unwritten, rag.gather_seconds = [], 0

    def write(prompt: str) -> str:
        try:
            return model.generate([prompt])[0]
        except NotRecorded:
            if "<answer>" in prompt:
                raise
            unwritten.append(prompt)
            return "Missing?"

    with tempfile.TemporaryDirectory() as folder:
        # A home and a ledger of its own, so that each is its owner's first audit.
        os.environ["WARD_HOME"] = folder
        ledger = Path(shutil.copy(owner.ledger, folder))
        auditor = WardAuditor(
            rag,
            key=owner.key,
            ledger=ledger,
            style=way.style,
            questions=write if way.model_written else None,
            limits=Limits(timeout=1800),
            progress=False,
        )
        try:
            report = auditor.run(None, way.budget)
        except NotRecorded:
            with Ledger(ledger) as opened:
                _note_missing(AuditLog(opened), rag, way, model, sheet, unwritten)
            return None
    return {
        "verdict": report.verdict,
        "queries": report.queries,
        "log10_p": round(report.log10_p, 2),
        "refusals": report.refusals,
        "styles": Counter(exchange.style or "canary" for exchange in report.exchanges),
    }


def _note_missing(
    log: AuditLog, rag: Rag, way: Way, model: RecordedModel, sheet: str, unwritten: list[str]
) -> None:
    """The prompts for the next few questions: to write them, to answer them, or to read answers."""
    (stored,) = log.all()
    request, reached = request_of(stored), len(log.replies(stored.id))
    questions, is_control = request.plan.questions, way in CONTROLS.values()
    versions = request.versions or [{q.style: q.text} for q in questions]
    wanted = [
        (position, style, text)
        for position, own in enumerate(versions)
        for style, text in own.items()
        if ((style in IN_PROSE or position >= reached) and position < reached + _ahead(way, style))
        or (is_control and position >= reached)
    ]
    if any(text == "Missing?" for *_, text in wanted):
        model.want("questions", unwritten)
        return
    prompts = rag.prompts([text for *_, text in wanted])
    for (position, style, _), prompt in zip(wanted, prompts, strict=True):
        # Apart, so that a request for order cannot sway the answers to natural questions.
        model.want(sheet if style == "natural" or is_control else f"{sheet}-probes", [prompt])
        lists = lists_in(list(map(log.record, questions[position].records)))
        if request.plan.reader and style in IN_PROSE and lists:
            with suppress(NotRecorded):
                model.want("readings", [reading_prompt(lists, model.generate([prompt])[0])])


def _ahead(way: Way, style: str) -> int:
    if way.style:
        return way.ahead
    return {"natural": 1, "ordered": way.ahead // 2}.get(style, PROBES_AHEAD)


def chat_marked(originals: list[Article], name: str, sheets: Path) -> Marked:
    editor = RecordedModel(sheets / "editor/replies.json.gz")
    editor.read_sheets(sheets / "editor")
    marked = marked_articles(originals, name, marker=editor.marker())
    if editor.wanted:
        editor.write_sheets(sheets / "editor")
        raise SystemExit(f"Have the sheets in {sheets / 'editor'} answered, and run this again.")
    return marked


def summary(audits: list[dict | None]) -> dict:
    done = [each for each in audits if each]
    needed = [each["queries"] if each["verdict"] == "found" else math.inf for each in done]
    median = statistics.median(needed) if done and len(done) == len(audits) else math.inf
    return {
        "found": sum(map(math.isfinite, needed)),
        "unfinished": len(audits) - len(done),
        "median_queries": median if math.isfinite(median) else None,
        "audits": done,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("farad", type=Path)
    parser.add_argument("--sheets", type=Path)
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--chat", action="store_true")
    parser.add_argument("--development", action="store_true", help="the groups to tune on")
    parser.add_argument("--ways", nargs="*", choices=WAYS, default=list(WAYS))
    parser.add_argument("--providers", nargs="*", choices=PROMPTS, default=list(PROMPTS))
    parser.add_argument("--controls", type=int, default=2, help="owners who audit each control")
    options = parser.parse_args()

    suffix = "-chat" if options.chat else ""
    name = ("development" if options.development else "report") + suffix
    numbers = DEVELOPMENT[: 2 * ARTICLES] if options.development else REPORT[: 10 * ARTICLES]
    groups = load_groups(options.farad, numbers)
    stored = FOLDER / f"{name}-owners.json.gz"
    is_new = options.chat and not stored.exists()
    first = chat_marked(articles(groups), name, options.sheets) if is_new else None
    marked = owners(groups, ARTICLES, stored, first)
    model = RecordedModel(FOLDER / f"{name}-model-written.json.gz")
    if options.sheets:
        model.read_sheets(options.sheets)
    rivals = articles(groups, RIVALS)
    # Canaries were written for the report articles, and do not depend on how those are marked.
    ways = [way for way in options.ways if name == "report" or "canaries" not in way]
    has_canaries = any("canaries" in way for way in ways)
    planted = list(map(with_canaries, marked, range(len(marked)))) if has_canaries else []
    writers = {WAYS[label].model_written for label in ways}
    controls = {label: way for label, way in CONTROLS.items() if way.model_written in writers}
    generator = Generator() if options.small else model

    result = {}
    prompts = {"small": "naive"} if options.small else {p: PROMPTS[p] for p in options.providers}
    for provider, prompt in prompts.items():
        for label in ways:
            asking = planted if "canaries" in label else marked
            held = [article for owner in asking for article in owner.articles]
            rag = Rag(held + rivals, generator, prompt=prompt, **RETRIEVAL)
            ahead = 3 if "canaries" in label else AHEAD.get(provider, 0)
            way = WAYS[label]._replace(ahead=ahead)
            sheet = f"{provider}-canaries" if "canaries" in label else provider
            result[f"{provider}; {label}"] = summary(
                [audit(owner, rag, way, model, sheet) for owner in asking]
            )
        if options.controls:
            rag = Rag(articles(groups) + rivals, generator, prompt=prompt, **RETRIEVAL)
            asking = marked[: options.controls]
            for label, way in controls.items():
                result[f"{provider}; {label}"] = summary(
                    [audit(owner, rag, way, model, f"{provider}-control") for owner in asking]
                )
    for label, each in result.items():
        print(label, {key: value for key, value in each.items() if key != "audits"})
        print("   ", [(audit["queries"], audit["log10_p"]) for audit in each["audits"]])
    if model.wanted:
        print("Unanswered:", {sheet: len(prompts) for sheet, prompts in model.wanted.items()})
        if options.sheets:
            model.write_sheets(options.sheets)
    elif not options.development:
        write_result(
            ("providers_small" if options.small else "providers") + suffix.replace("-", "_"), result
        )


if __name__ == "__main__":
    main()
