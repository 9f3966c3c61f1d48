"""The methods that mark: Ward, Ward with Unigram, the default marker and canaries."""

import shutil
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from benchmarks.harness.farad import Article
from benchmarks.harness.marked import Marked, cached_owner, marked_articles, redrawn
from benchmarks.paper.cells import Cell
from benchmarks.paper.profiles import Profile
from benchmarks.paper.providers import Provider
from benchmarks.paper.questions import OPEN, write_questions
from benchmarks.paper.worlds import World
from ward_plugins import (
    AuditReport,
    EditMarker,
    ParaphraseMarker,
    Scheme,
    WardAuditor,
    make_canaries,
)
from ward_plugins.connect import Reply
from ward_plugins.core.records import digest

# An audit that may stop early is answered a few questions at a time.
_STEP = 5


def _marker(profile: Profile, cell: Cell) -> EditMarker | ParaphraseMarker:
    settings: dict[str, Any] = {} if cell.delta is None else {"delta": cell.delta}
    if cell.method == "default":
        return EditMarker(**settings)
    scheme: Any = cell.method
    if cell.h is not None:
        scheme = Scheme(unit="tokens", h=cell.h, gamma=0.25, tokenizer=profile.paraphraser)
    return ParaphraseMarker.paper(profile.paraphraser, scheme=scheme, **settings)


def mark(profile: Profile, cell: Cell, owned: Sequence[Article], seed: int) -> Marked:
    """Under a random key that is made once for these articles, settings and seed."""

    def name(settings: object) -> str:
        return f"paper-{digest(settings, seed, [article.text for article in owned])[:12]}"

    if cell.method == "canaries":
        key, ledger = cached_owner(name("canaries"))
        made = make_canaries(profile.canaries, key=key, ledger=ledger)
        canaries = [Article(canary.id, "canary", canary.text) for canary in made]
        return Marked(key, ledger, canaries, canaries)
    marker = _marker(profile, cell)
    if isinstance(marker, EditMarker):
        return redrawn(marked_articles(owned), name(repr(marker)), delta=marker.delta)
    return marked_articles(owned, name(repr(marker)), marker=marker)


class MarkTrial:
    def __init__(self, profile: Profile, cell: Cell, world: World, seed: int) -> None:
        self._profile, self._cell = profile, cell
        self._marked = mark(profile, cell, world.owned, seed)
        published = self._marked.articles
        if cell.method == "canaries":
            held = published[: round(cell.share * len(published))]
            self._corpus = held + world.corpus(world.owned, 0)
        else:
            self._corpus = world.corpus(published, cell.share)
        self.size = max(len(published) // cell.per_document, 1)
        """The number of documents that are audited."""

    def measure(self) -> dict[str, Any]:
        report, provider = self._audit(range(self.size))
        questions = [exchange.question for exchange in report.exchanges]
        answers = [exchange.reply.text for exchange in report.exchanges]
        test = report.tests[0]
        values = {"k": provider.k, "per_document": self._cell.per_document}
        if self._cell.method != "canaries":
            marker = _marker(self._profile, self._cell)
            values |= {"delta": marker.delta, "h": marker.scheme.h}
        return {
            "values": values,
            "verdict": report.verdict,
            "queries": report.queries,
            "log10_p": round(report.log10_p, 2),
            "log10_p_by_query": [round(each.log10_p, 2) for each in report.exchanges],
            "trials": test.trials,
            "hits": test.hits,
            "expected": round(test.expected, 1),
            "usable": report.usable,
            **provider.behaviour(questions, answers),
        }

    def accuses(self, documents: Sequence[int]) -> bool:
        return self._audit(documents)[0].verdict == "found"

    def _audit(self, documents: Sequence[int]) -> tuple[AuditReport, Provider]:
        cell, marked = self._cell, self._marked
        originals = [marked.originals[index] for index in documents]
        is_green = cell.method in ("ward", "unigram")
        questions = None
        if (cell.questions or ("open" if is_green else "built-in")) == "open":
            questions = write_questions(self._profile.helper, OPEN, originals, cell.per_document)
        with tempfile.TemporaryDirectory() as folder:
            # A copy, so that no audit is charged for the cells before it.
            auditor = WardAuditor(
                key=marked.key,
                ledger=shutil.copy(marked.ledger, folder),
                questions=questions,
                preset="paper" if is_green and questions else None,
                name="provider",
                progress=False,
            )
            plan = auditor.plan(originals, max_queries=len(originals) * cell.per_document)
            by_id = {article.id: article for article in originals}
            texts = [question.text for question in plan.questions]
            sources = {q.text: by_id[plan.documents[q.document]] for q in plan.questions}
            provider = Provider(self._profile, cell, self._corpus, sources)
            step = _STEP if cell.share and cell.changes and not plan.preset else len(texts)
            for start in range(0, len(texts), step):
                answers = provider.answer(texts[start : start + step])
                report = auditor.finish(plan.id, dict(enumerate(map(_reply, answers), start)))
                if report.complete:
                    break
        return report, provider


def _reply(text: str) -> Reply:
    """As a string, an empty answer would count as one that is still missing."""
    now = datetime.now(UTC)
    return Reply(status="answered", text=text, asked_at=now, answered_at=now)
