"""The simulation of many audits at once gives the p-values of the real auditor."""

import random
import re

import numpy as np
import pytest
from benchmarks.echo_nulls import Step, echo_audits, keyed_draws

from support.audits import ListProposer, Picker, Quoter, listing_articles
from ward_plugins import EditMarker, WardAuditor, Watermarker
from ward_plugins.audit.history import request_of
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.audits import AuditLog
from ward_plugins.owner.ledger.database import Ledger

DOCUMENTS = listing_articles(14)


def innocent(question):
    return (Picker if re.search(r"\[", question) else Quoter)(DOCUMENTS)(question)


@pytest.mark.parametrize("monitor", [False, True], ids=["audit", "monitor"])
def test_the_simulation_equals_the_auditor(tmp_path, monitor):
    keys, whole, styles = (
        [Key("acme", random.Random(n).randbytes(32)) for n in range(12)],
        [],
        set(),
    )
    for number, key in enumerate(keys):
        Ledger.create(path := tmp_path / f"{number}.sqlite", key.fingerprint)
        # With delta=0, a slot's probabilities do not depend on earlier draws.
        Watermarker(key=key, ledger=path, marker=EditMarker(ListProposer(), 0)).mark(DOCUMENTS)
        auditor = WardAuditor(innocent, key=key, ledger=path, name="target")
        report = (
            auditor.monitor(20, 1e-99, wait_days=0) if monitor else auditor.run(None, 20, 1e-99)
        )
        whole.append(report.log10_p)
        styles.add(tuple(exchange.style for exchange in report.exchanges))
    with Ledger(path) as ledger:
        request = request_of(AuditLog(ledger).all()[0])
        steps = [
            Step(list(map(ledger.record, q.records)), {s: (t, innocent(t)) for s, t in own.items()})
            for q, own in zip(request.plan.questions, request.versions, strict=True)
        ]
    simulated = echo_audits(steps, keyed_draws(keys), len(keys), request.plan.restarts)
    assert len(styles) > 1 and min(whole) < -0.05
    assert simulated.tolist() == pytest.approx(whole, abs=1e-7)

    rng = np.random.default_rng(0)
    many = echo_audits(steps, lambda *_: rng.random(20_000), 20_000, (0, 5, 10) * monitor)
    assert 0 < np.mean(many <= -2) <= 0.01
