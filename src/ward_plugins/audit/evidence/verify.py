"""Recomputing an audit from its evidence: offline, and without a key, a ledger or a model."""

import math
import os
from pathlib import Path

from ward_plugins.audit.evidence.commitment import Checked, check_commitment
from ward_plugins.audit.evidence.format import FORMAT, VERSION, Evidence, commitment_in_words
from ward_plugins.audit.evidence.signed import failure, read_signed
from ward_plugins.audit.kinds import kind_of
from ward_plugins.audit.plan import PlannedTest
from ward_plugins.audit.report.result import AuditReport
from ward_plugins.audit.scoring.greens import GreenCount
from ward_plugins.audit.scoring.scorer import AuditScorer
from ward_plugins.core.colours import Palette
from ward_plugins.core.models import Frozen
from ward_plugins.core.text import without_controls
from ward_plugins.core.windows import WindowReader
from ward_plugins.owner.tokenizers import reader_from_json

_SIGNER = "The signing key is the {}'s. Anyone can alter a file and sign it with their own key."
_ALWAYS_ON_TRUST = (
    "The target gave these answers at these times. Ask it the same questions to see for yourself.",
    "The options, draws, documents and questions were chosen honestly, and no audit is concealed. "
    "To be sure, repeat the audit with your own questions and a control system.",
)


class Verification(Frozen):
    """Evidence that passed every check."""

    report: AuditReport
    """Recomputed from the answers."""
    signer: str
    """The Ed25519 public key, in hexadecimal."""
    checked: tuple[str, ...]
    on_trust: tuple[str, ...]

    def __str__(self) -> str:
        checked, on_trust = (
            "\n".join(f"- {line}" for line in lines) for lines in (self.checked, self.on_trust)
        )
        return f"{self.report}\n\nChecked:\n{checked}\n\nTaken on trust:\n{on_trust}"


def verify_evidence(
    path: str | os.PathLike[str], *, timestamp_root: str | os.PathLike[str] | None = None
) -> Verification:
    """Check `path`, an evidence.json or its folder. Raises WardError if it fails.

    `timestamp_root` is the root certificate of the authority that timestamped the commitment.
    """
    path = Path(path) / "evidence.json" if Path(path).is_dir() else Path(path)
    text, evidence = read_signed(path, Evidence, FORMAT, VERSION, "audit evidence")
    report = _recompute(evidence, path)
    report._evidence = text
    plan = evidence.plan
    commitment = check_commitment(
        evidence.commitment,
        evidence.records,
        fingerprint=plan.key_fingerprint,
        public_key=evidence.public_key,
        audit_keys=map(bytes.fromhex, evidence.audit_keys.values()),
        first_question=evidence.first_asked,
        timestamp_root=timestamp_root,
    )
    checked = [
        f"Nothing has changed since the file was signed with the key {evidence.public_key}.",
        "Scoring the answers again gives the same verdict and p-value.",
    ]
    on_trust = [_SIGNER.format("expert" if plan.pack else "owner"), *_ALWAYS_ON_TRUST]
    if plan.pack and plan.pack.commitment:
        commitment = Checked(
            [], ["The pack's commitment is as the expert's evidence describes it."]
        )
    if evidence.readers or any(evidence.located.values()):
        named = f" ({without_controls(', '.join(evidence.readers))})" if evidence.readers else ""
        on_trust.append(
            f"A language model{named} found the items of lists in the answers fairly. The report "
            "highlights the words that it took for them: compare some with the published passages."
        )
    if any(test.scheme and test.collection not in evidence.audit_keys for test in plan.tests):
        checked[1] = "The answers and the stated green counts give the same verdict and p-value."
        on_trust.insert(0, "The counts of green windows are right: the audit key is not disclosed.")
    return Verification(
        report=report,
        signer=evidence.public_key,
        checked=(*checked, *commitment.confirmed),
        on_trust=(*on_trust, *commitment.on_trust),
    )


def _recompute(evidence: Evidence, path: Path) -> AuditReport:
    plan, claim = evidence.plan, evidence.result
    asked = plan.questions[: len(evidence.replies)]
    records = {record.id: record for record in evidence.records}
    planned = [name for question in asked for name in question.records]
    if [record.id for record in evidence.records] != planned:
        raise failure(path, "its passages are not the ones that its plan names")
    if not {kind_of(record).test(record) for record in evidence.records} <= set(plan.tests):
        raise failure(path, "a passage belongs to none of the planned tests")

    greens = _greens(evidence, path)
    scorer = AuditScorer(plan, records.__getitem__, greens)
    scorer.located = evidence.located
    scorer.catch_up(dict(enumerate(evidence.replies)))
    report = scorer.report(
        evidence.earlier_audits,
        evidence.other_audits,
        commitment_in_words(evidence.commitment, len(records)),
        evidence.readers,
    )
    if not report.queries == claim.queries == len(evidence.replies):
        raise failure(path, "the audit does not stop where the evidence says")
    if tuple(tuple(count.counts) for count in greens.values()) != evidence.green_counts:
        raise failure(path, "its counts of green windows do not fit the answers")
    if report.verdict != claim.verdict or not math.isclose(
        report.log10_p, claim.log10_p, abs_tol=1e-6
    ):
        raise failure(
            path,
            f"it claims {claim.verdict} with log10 p = {claim.log10_p:.2f}, but the answers give "
            f"{report.verdict} with {report.log10_p:.2f}",
        )
    return report


def _greens(evidence: Evidence, path: Path) -> dict[PlannedTest, GreenCount]:
    claimed = iter(evidence.green_counts)
    greens = {}
    for test in evidence.plan.tests:
        if test.scheme is None or test.collection is None:
            continue
        if test.scheme.unit == "words":
            reader = WindowReader(test.scheme)
        elif tokenizer := evidence.tokenizers.get(test.scheme.label):
            reader = reader_from_json(test.scheme, tokenizer)
        else:
            raise failure(path, "it lacks a tokenizer")
        counts, secret = next(claimed, ()), evidence.audit_keys.get(test.collection)
        colours = Palette(bytes.fromhex(secret), test.scheme) if secret else counts
        greens[test] = GreenCount(reader, evidence.plan.known_texts, colours)
    return greens
