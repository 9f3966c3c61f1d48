"""The owner's way in."""

import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ward_plugins.audit import monitoring
from ward_plugins.audit.history import (
    AuditRequest,
    PastAudit,
    earlier_audits,
    past_audits,
    refuse_retired,
    unfinished,
)
from ward_plugins.audit.pack import open_pack, write_pack
from ward_plugins.audit.plan import Forecast, PackOrigin, Plan, Preset, Writer
from ward_plugins.audit.planning.draft import Approach, Draft, check_budget, make_draft
from ward_plugins.audit.planning.held_out import HeldOut, monitor_draft, takedown_draft
from ward_plugins.audit.planning.questions import QUESTIONS_KEY, write_questions
from ward_plugins.audit.planning.steering import in_rotation
from ward_plugins.audit.report.result import AuditReport
from ward_plugins.audit.session import Session
from ward_plugins.audit.styles import style_named
from ward_plugins.connect import Limits, Reply, Target, as_own_model, as_target, run_sync
from ward_plugins.connect.threads import in_thread
from ward_plugins.core.detection import DEFAULT_ALPHA
from ward_plugins.core.records import digest
from ward_plugins.errors import WardError
from ward_plugins.owner.keys import Key, load_key
from ward_plugins.owner.ledger.audits import AuditLog
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.opening import PathLike, open_ledger
from ward_plugins.progress import progress_bar

_HOST = re.compile(r"https?://(\[[^\]]*\]|[^\s/:?]+)")

OnPlan = Callable[[Plan], None]


class WardAuditor:
    """Finds out whether a RAG system's answers depend on your marked documents.

    `docs`, everywhere, are marked documents or their originals: LangChain documents, LlamaIndex
    nodes, strings, or the path of a file or folder. None means all that the ledger holds.

    Args:
        target: A LangChain runnable, a LlamaIndex engine, an endpoint or a `str -> str` callable.
            Leave it out to collect answers by hand.
        key: The key's name. Optional if there is one key, or `WARD_KEY` is set.
        ledger: The ledger's file, if it is not the key's own.
        questions: A language model, which writes the natural questions and finds reworded lists in
            the answers. Or your own: a question or a list of them for each document, in order or by
            document id. Write them from originals, never from marked text.
        preset: "paper" for Ward's test as published.
        name: Identifies the target in the ledger and the evidence, and lets an interrupted audit
            of an object in this process resume.
        input_key: The field that takes the question, if a chain has several.
        output_key: The field that holds the answer, if a chain has several.
        limits: How hard the target is pressed.
        progress: Whether to show progress.
        style: "natural", "ordered", "choice" or "quote" pins the style. By default an audit
            starts natural and moves to whichever works on this target.
        as_given: Audit only the given marked documents, on your word that you chose them without
            regard to their wording. By default an audit covers all that was marked with them.
        per_work: Carry on past the threshold, to say which works are held.
        owner: Your name in the report. By default the key's.
        pack: Another owner's pack to audit with, in place of a key and a ledger.
    """

    def __init__(
        self,
        target: object | None = None,
        *,
        key: str | Key | None = None,
        ledger: PathLike | None = None,
        questions: object | None = None,
        preset: Preset | None = None,
        name: str | None = None,
        input_key: str | None = None,
        output_key: str | None = None,
        limits: Limits | None = None,
        progress: bool = True,
        style: str | None = None,
        as_given: bool = False,
        per_work: bool = False,
        owner: str | None = None,
        pack: PathLike | None = None,
    ) -> None:
        if preset not in (None, "paper"):
            raise WardError(f"There is no preset {preset!r}. Use 'paper', or leave it out.")
        if isinstance(questions, str):
            raise WardError("Give questions= a list, a mapping or a model, not one string.")
        own = questions if isinstance(questions, Mapping | Sequence) else None
        if (style and own is not None) or (preset and (style or per_work)):
            raise WardError(
                "A style cannot go with your own questions, and the paper preset takes neither a "
                "style nor per_work. Leave one out."
            )
        pinned = style_named(style) if style else None
        self._approach = Approach(own, preset, pinned, as_given, per_work)
        self._writer: Target | None = None
        if questions is not None and own is None:
            self._writer = as_own_model(questions, QUESTIONS_KEY)
        self._target: Target | None = None
        if target is not None:
            self._target = as_target(target, input_key=input_key, output_key=output_key, name=name)
        address = _HOST.search(target.name) if isinstance(target, Target) else None
        self._host = address[1] if address else None
        self._pack: PackOrigin | None = None
        if pack is not None:
            if key or ledger:
                raise WardError("A pack takes the place of a key and a ledger. Leave those out.")
            owner, key, ledger, self._pack = open_pack(Path(pack))
        self._key = load_key(key)
        self._ledger, self._name, self._owner = ledger, name, owner or self._key.name
        self._limits, self._progress = limits, progress
        self._started: set[str] = set()

    def forecast(
        self, docs: object = None, max_queries: int = 200, alpha: float = DEFAULT_ALPHA
    ) -> Forecast:
        """What the budget can be expected to detect. Nothing is asked or stored."""
        with self._open() as ledger:
            return self._draft(docs, max_queries, alpha, ledger).forecast

    def run(
        self,
        docs: object = None,
        max_queries: int = 200,
        alpha: float = DEFAULT_ALPHA,
        *,
        on_plan: OnPlan | None = None,
    ) -> AuditReport:
        """Audit the target, stopping as soon as p <= alpha. An interrupted audit is resumed.

        Args:
            docs: The documents.
            max_queries: The most questions to ask.
            alpha: The accepted chance of a false finding.
            on_plan: Called with the plan before the first question.
        """
        self._need_target()
        self._need_a_writer()
        with self._open() as ledger:
            session = self._session(self._draft(docs, max_queries, alpha, ledger), ledger)
            return run_sync(self._complete(session, on_plan))

    async def arun(
        self,
        docs: object = None,
        max_queries: int = 200,
        alpha: float = DEFAULT_ALPHA,
        *,
        on_plan: OnPlan | None = None,
    ) -> AuditReport:
        """`run`, with the target asked in the caller's event loop."""
        self._need_target()
        self._need_a_writer()

        def plan() -> str:
            # Its own connection, since a thread outlives a task that is cancelled.
            with self._open() as own:
                return self._session(self._draft(docs, max_queries, alpha, own), own).plan.id

        audit_id = await in_thread(plan)
        with self._open() as ledger:
            return await self._complete(Session(audit_id, self._key, ledger), on_plan)

    def plan(
        self, docs: object = None, max_queries: int = 200, alpha: float = DEFAULT_ALPHA
    ) -> Plan:
        """Fix the questions and store them, without asking any. Continue with `finish`.

        The arguments are those of `run`. Unless a style is pinned, styles take turns.
        """
        self._need_a_writer()
        with self._open() as ledger:
            request = self._request(self._draft(docs, max_queries, alpha, ledger), fixed=True)
            return Session.start(request, self._key, ledger).plan

    def monitor(
        self,
        max_queries: int = 20,
        alpha: float = DEFAULT_ALPHA,
        *,
        wait_days: float = 7,
        on_plan: OnPlan | None = None,
    ) -> AuditReport:
        """Add a run to this target's one running test, on passages marked since the last run.

        An interrupted run is finished instead. After a finding, nothing more is asked.

        Args:
            max_queries: The most questions to ask in this run.
            alpha: The accepted chance of a false finding, over all runs together.
            wait_days: How long a passage waits after marking, so that the target can ingest it.
            on_plan: Called with the plan before the first question.
        """
        target = self._need_target()
        check_budget(max_queries, alpha)
        if not (self._name or target.remote):
            raise WardError("A monitor must know its target from run to run. Give it a name=.")
        self._refuse_a_fixed_approach()
        until = datetime.now(UTC) - timedelta(days=wait_days)

        def next_run(so_far: AuditRequest | None) -> AuditRequest | None:
            held_out, style = HeldOut(self._key, ledger), self._approach.style
            draft = monitor_draft(held_out, so_far, until, max_queries, alpha, style)
            return self._request(draft).model_copy(update={"until": until}) if draft.specs else None

        with self._open() as ledger:
            session = monitoring.session(target.name, alpha, next_run, self._key, ledger)
            return run_sync(self._complete(session, on_plan))

    def check_takedown(
        self,
        audit_id: str,
        max_queries: int = 200,
        alpha: float = DEFAULT_ALPHA,
        *,
        on_plan: OnPlan | None = None,
    ) -> AuditReport:
        """Test whether documents are still used, on passages that were never scored.

        `audit_id` is the audit that found them, and the other arguments are those of `run`.
        `report.plan.power` estimates the chance of a finding if nothing was removed.
        """
        target = self._need_target()
        check_budget(max_queries, alpha)
        self._refuse_a_fixed_approach()
        with self._open() as ledger:
            finding, held_out = Session(audit_id, self._key, ledger), HeldOut(self._key, ledger)
            same_host = self._host and self._host == finding.request.host
            if not same_host:
                _refuse_another_target(finding.plan, target)
            draft = takedown_draft(
                held_out, finding.request, finding.score(), max_queries, alpha, self._approach.style
            )
            return run_sync(self._complete(self._session(draft, ledger), on_plan))

    def export_pack(self, path: PathLike, passages: int = 200) -> int:
        """Write up to `passages` never-scored ones to the new file `path`, and count them.

        With it an expert can audit without your key. It shows their originals and draws.
        """
        check_budget(passages, DEFAULT_ALPHA)
        with self._open() as ledger:
            return write_pack(Path(path), passages, self._owner, self._key, ledger)

    def history(self) -> list[PastAudit]:
        """The key's audits, oldest first."""
        with self._open() as ledger:
            return past_audits(AuditLog(ledger), self._key.fingerprint)

    def stored_plan(self, audit_id: str) -> Plan:
        """The plan of the audit with this id."""
        with self._open() as ledger:
            return Session(audit_id, self._key, ledger).plan

    def finish(
        self, audit_id: str, answers: Mapping[int, str | Reply | None] | None = None
    ) -> AuditReport:
        """Report on the audit `audit_id`, after adding `answers` or asking the target the rest.

        Answers are keyed by their question's index in the plan. They count in order up to the
        first that is missing, so that nobody can pick the ones that look best.
        """
        with self._open() as ledger:
            session = Session(audit_id, self._key, ledger)
            if answers is not None:
                session.paste(answers if isinstance(answers, Mapping) else dict(enumerate(answers)))
            elif self._target and not session.finished:
                _refuse_another_target(session.plan, self._target)
                return run_sync(self._complete(session, None))
            run_sync(session.read(self._writer))
            return session.report()

    def disclose(self, audit_id: str) -> AuditReport:
        """A finished audit's report, with the audit keys of its green tests in the evidence.

        Others can then recount the green windows, and can also forge the mark. So those
        collections are retired, and can never be audited again.
        """
        with self._open() as ledger:
            session = Session(audit_id, self._key, ledger)
            if not session.finished:
                raise WardError(f"Audit {audit_id} is not finished. Finish it, then disclose.")
            return session.report(disclose=True)

    def _open(self) -> Ledger:
        return open_ledger(self._key, self._ledger)

    def _need_target(self) -> Target:
        if self._target is None:
            raise WardError("There is no target to ask. Give one, or use plan() and finish().")
        return self._target

    def _need_a_writer(self) -> None:
        if self._approach.preset and self._writer is None and self._approach.own is None:
            raise WardError("The paper preset needs a language model as questions=. Give one.")

    def _refuse_a_fixed_approach(self) -> None:
        if self._approach != Approach(style=self._approach.style):
            raise WardError(
                "Monitors and takedown checks choose their own passages. Leave out your own "
                "questions, the preset, as_given and per_work."
            )

    def _draft(self, docs: object, max_queries: int, alpha: float, ledger: Ledger) -> Draft:
        log = AuditLog(ledger)
        earlier = earlier_audits(log, self._key.fingerprint)
        draft = make_draft(
            docs, max_queries, alpha, self._approach, earlier=earlier, key=self._key, ledger=ledger
        )
        refuse_retired(log, [test.collection for test in draft.tests])
        return draft

    def _digest(self, draft: Draft) -> str:
        style = self._approach.style
        return digest(draft.digest, self._writer and self._writer.name, style and style.name)

    def _session(self, draft: Draft, ledger: Ledger) -> Session:
        """The unfinished audit of this same request, or else a new one."""
        target = self._need_target()
        for audit_id in unfinished(AuditLog(ledger), target.name, self._digest(draft)):
            # Two objects in a process can share a default name, and must not share their answers.
            if self._name or target.remote or audit_id in self._started:
                return Session(audit_id, self._key, ledger)
        request = self._request(draft)
        self._started.add(request.plan.id)
        return Session.start(request, self._key, ledger)

    def _request(self, draft: Draft, *, fixed: bool = False) -> AuditRequest:
        name, own = self._target.name if self._target else self._name, self._approach.own
        if not name:
            raise WardError("Say which system the answers will come from, with name=.")
        versions = write_questions(
            draft.specs, self._approach.style, self._writer, progress=self._progress
        )
        # The green test ignores what the questions say, so it must know them all beforehand.
        if fixed or any(test.scheme for test in draft.tests):
            versions = in_rotation(versions)
        writer: Writer = "owner" if own else "model" if self._writer else "built-in"
        return replace(draft, pack=self._pack).request(
            versions,
            writer,
            key=self._key,
            owner=self._owner,
            target=name,
            host=self._host,
            reader=self._writer.name if self._writer else None,
            request="by hand" if fixed else self._digest(draft),
        )

    async def _complete(self, session: Session, on_plan: OnPlan | None) -> AuditReport:
        if on_plan:
            on_plan(session.plan)
        elif session.plan.log10_penalty:
            warnings.warn(str(session.plan.forecast), stacklevel=1)
        if not session.finished:
            total = len(session.plan.questions)
            with progress_bar("Asking", total, show=self._progress) as advance:
                await session.ask(self._need_target(), self._writer, self._limits, advance)
        return session.report()


def _refuse_another_target(plan: Plan, target: Target) -> None:
    if target.name != plan.target:
        raise WardError(
            f"Audit {plan.id} is of {plan.target!r}, not of {target.name!r}. If they are the same "
            "system, pass that as name=."
        )
