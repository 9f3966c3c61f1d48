"""The owner's way in."""

import re
from collections.abc import Callable, Mapping, Sequence

from ward_plugins.audit.history import AuditRequest, refuse_retired, scored_earlier, unfinished
from ward_plugins.audit.plan import Forecast, Plan, Preset, Writer
from ward_plugins.audit.planning.draft import Draft, OwnQuestions, make_draft
from ward_plugins.audit.planning.questions import QUESTIONS_KEY, write_questions
from ward_plugins.audit.report.result import AuditReport
from ward_plugins.audit.session import Session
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


class WardAuditor:
    """Finds out whether a RAG system's answers depend on your marked documents.

    `target` is a LangChain runnable, a LlamaIndex engine, an endpoint or a `str -> str` callable;
    leave it out to collect answers by hand. `name` identifies it in the ledger and the evidence,
    and lets an interrupted audit of an object in this process resume.

    `questions` is a language model that writes them, or your own: a question or a list of them
    for each document, in order or by document id. Write them from originals, never marked text.

    `docs`, everywhere, are marked documents or their originals: LangChain documents, LlamaIndex
    nodes, strings, or the path of a file or folder.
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
    ) -> None:
        if preset not in (None, "paper"):
            raise WardError(f"There is no preset {preset!r}. Use 'paper', or leave it out.")
        if isinstance(questions, str):
            raise WardError("Give questions= a list, a mapping or a model, not one string.")
        self._target: Target | None = None
        if target is not None:
            self._target = as_target(target, input_key=input_key, output_key=output_key, name=name)
        address = _HOST.search(target.name) if isinstance(target, Target) else None
        self._host = address[1] if address else None
        self._own: OwnQuestions | None = None
        self._writer: Target | None = None
        if isinstance(questions, Mapping | Sequence):
            self._own = questions
        elif questions is not None:
            self._writer = as_own_model(questions, QUESTIONS_KEY)
        self._key = load_key(key)
        self._ledger, self._preset, self._name = ledger, preset, name
        self._limits, self._progress = limits, progress
        self._started: set[str] = set()

    def forecast(
        self, docs: object, max_queries: int = 200, alpha: float = DEFAULT_ALPHA
    ) -> Forecast:
        """What the budget can be expected to detect. Nothing is asked or stored."""
        with self._open() as ledger:
            return self._draft(docs, max_queries, alpha, ledger).forecast

    def run(
        self,
        docs: object,
        max_queries: int = 200,
        alpha: float = DEFAULT_ALPHA,
        *,
        on_plan: Callable[[Plan], None] | None = None,
    ) -> AuditReport:
        """Audit the target, stopping as soon as p <= alpha.

        An interrupted audit with the same arguments is resumed. `on_plan` is called before the
        first question.
        """
        target = self._need_target()
        with self._open() as ledger:
            session = self._session(docs, max_queries, alpha, ledger, resume=True)
            if on_plan:
                on_plan(session.plan)
            run_sync(self._ask(target, session))
            return session.report()

    async def arun(
        self,
        docs: object,
        max_queries: int = 200,
        alpha: float = DEFAULT_ALPHA,
        *,
        on_plan: Callable[[Plan], None] | None = None,
    ) -> AuditReport:
        """`run`, with the target asked in the caller's event loop."""
        target = self._need_target()

        def plan() -> str:
            # Its own connection, since a thread outlives a task that is cancelled.
            with self._open() as own:
                return self._session(docs, max_queries, alpha, own, resume=True).plan.id

        audit_id = await in_thread(plan)
        with self._open() as ledger:
            session = Session(audit_id, self._key, ledger)
            if on_plan:
                on_plan(session.plan)
            await self._ask(target, session)
            return session.report()

    def plan(self, docs: object, max_queries: int = 200, alpha: float = DEFAULT_ALPHA) -> Plan:
        """Fix the questions and store them, without asking any. Continue with `finish`."""
        with self._open() as ledger:
            return self._session(docs, max_queries, alpha, ledger, resume=False).plan

    def stored_plan(self, audit_id: str) -> Plan:
        with self._open() as ledger:
            return Session(audit_id, self._key, ledger).plan

    def finish(
        self, audit_id: str, answers: Mapping[int, str | Reply | None] | None = None
    ) -> AuditReport:
        """Report on a stored audit, after adding `answers` or else asking the target the rest.

        Answers are keyed by their question's index in the plan. They count in order up to the
        first that is missing, so that nobody can pick the ones that look best.
        """
        with self._open() as ledger:
            session = Session(audit_id, self._key, ledger)
            if answers is not None:
                session.paste(answers if isinstance(answers, Mapping) else dict(enumerate(answers)))
            elif self._target and not session.finished:
                if self._target.name != session.plan.target:
                    raise WardError(
                        f"Audit {audit_id} is of {session.plan.target!r}, not of "
                        f"{self._target.name!r}. If they are the same system, pass that as name=."
                    )
                run_sync(self._ask(self._target, session))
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

    def _draft(self, docs: object, max_queries: int, alpha: float, ledger: Ledger) -> Draft:
        log = AuditLog(ledger)
        draft = make_draft(
            docs,
            max_queries,
            alpha,
            own=self._own,
            preset=self._preset,
            earlier=scored_earlier(log),
            key=self._key,
            ledger=ledger,
        )
        refuse_retired(log, [test.collection for test in draft.tests])
        return draft

    def _session(
        self, docs: object, max_queries: int, alpha: float, ledger: Ledger, *, resume: bool
    ) -> Session:
        name = self._target.name if self._target else self._name
        if not name:
            raise WardError("Say which system the answers will come from, with name=.")
        if self._preset == "paper" and self._writer is None and self._own is None:
            raise WardError("The paper preset needs a language model as questions=. Give one.")
        draft = self._draft(docs, max_queries, alpha, ledger)
        request = digest(draft.digest, self._writer and self._writer.name, resume)
        # Two objects in a process can share a default name, and must not share their answers.
        is_identified = self._name or (self._target and self._target.remote)
        for audit_id in unfinished(AuditLog(ledger), name, request) if resume else []:
            if is_identified or audit_id in self._started:
                return Session(audit_id, self._key, ledger)
        texts = write_questions(draft.specs, self._writer, progress=self._progress)
        writer: Writer = "owner" if self._own else "model" if self._writer else "built-in"
        plan = draft.plan(texts, writer, self._key, name)
        self._started.add(plan.id)
        return Session.start(
            AuditRequest(request=request, host=self._host, plan=plan), self._key, ledger
        )

    async def _ask(self, target: Target, session: Session) -> None:
        with progress_bar("Asking", len(session.plan.questions), show=self._progress) as advance:
            await session.ask(target, self._limits, advance)
