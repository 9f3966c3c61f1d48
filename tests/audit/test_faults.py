import subprocess
import sys
import threading
from collections import Counter

import pytest

from support.audits import Quoter
from support.server import random_faults, serve
from ward_plugins import Limits, OpenAIEndpoint, WardAuditor, WardError

ALPHA = 1e-12
AUDIT = f"""
import sys
from ward_plugins import Limits, OpenAIEndpoint, WardAuditor
target = OpenAIEndpoint(sys.argv[1], "any")
WardAuditor(target, limits=Limits(concurrency=1)).run(sys.argv[2:], alpha={ALPHA})
"""


def result(report):
    return report.verdict, report.log10_p, report.queries


@pytest.fixture
def undisturbed(marked):
    return result(WardAuditor(Quoter(marked), name="reference").run(marked, alpha=ALPHA))


def audit(server, docs, **limits):
    target = OpenAIEndpoint(server.openai_url, "any")
    return WardAuditor(target, limits=Limits(backoff=0, **limits)).run(docs, alpha=ALPHA)


def test_thirty_percent_failures_change_nothing(marked, undisturbed):
    with serve(Quoter(marked), faults=random_faults(0.3)) as server:
        assert result(audit(server, marked, attempts=12)) == undisturbed
    assert max(Counter(server.questions).values()) > 1


@pytest.mark.parametrize("fault", ["hang", "oversized", "malformed", "busy"])
def test_a_question_that_always_fails_is_counted_and_passed_over(marked, fault):
    def fail_the_second(question, attempt):
        return fault if server.questions[1:2] == [question] else None

    with serve(Quoter(marked), faults=fail_the_second) as server:
        report = audit(server, marked, attempts=1, timeout=2 if fault == "hang" else 60)
    assert (report.verdict, report.exchanges[1].status) == ("found", "failed")
    assert "Errors: " in str(report)


def test_a_target_that_always_fails_is_an_error_and_can_be_tried_again(marked, undisturbed):
    with serve(Quoter(marked), faults=lambda *_: 500) as server:
        with pytest.raises(WardError, match="failed every question"):
            audit(server, marked, attempts=1)
        server.faults = None
        report = audit(server, marked)
    assert result(report) == undisturbed and report.earlier_audits == 0


def test_after_kill_9_no_answered_question_is_asked_again(marked, undisturbed):
    reached = threading.Event()

    def hang_on_the_fourth(question, attempt):
        if len(server.questions) == 4:
            reached.set()
            return "hang"

    with serve(Quoter(marked), faults=hang_on_the_fourth) as server:
        command = [sys.executable, "-c", AUDIT, server.openai_url, *(d.text for d in marked)]
        with subprocess.Popen(command) as child:
            try:
                assert reached.wait(120)
            finally:
                child.kill()
        assert result(audit(server, marked)) == undisturbed
    assert [q for q, times in Counter(server.questions).items() if times > 1] == [
        server.questions[3]
    ]


class Interrupted(Quoter):
    """Fails its second question for good, and is interrupted at its fourth."""

    def __call__(self, question):
        answer = super().__call__(question)
        if question in self.asked[1:2]:
            raise OSError("cannot")
        if len(self.asked) == 4:
            raise KeyboardInterrupt
        return answer


def interrupt(auditor, docs):
    with pytest.raises(KeyboardInterrupt):
        auditor.run(docs, alpha=ALPHA)


def test_after_ctrl_c_only_failures_are_asked_again(marked, undisturbed):
    first, second = Interrupted(marked), Quoter(marked)
    interrupt(WardAuditor(first, name="chain", limits=Limits(attempts=1)), marked)
    assert result(WardAuditor(second, name="chain").run(marked, alpha=ALPHA)) == undisturbed
    assert [question in second.asked for question in first.asked] == [False, True, False, True]


def test_only_its_own_auditor_resumes_an_unnamed_object(originals, marked):
    auditor = WardAuditor(first := Interrupted(marked), limits=Limits(attempts=1))
    interrupt(auditor, marked)
    innocent = Interrupted(originals)
    innocent.asked += ["", "", "", ""]
    report = WardAuditor(innocent).run(marked, alpha=ALPHA)
    assert (report.verdict, len(innocent.asked)) == ("not-found", 4 + 15)

    assert auditor.run(marked, alpha=ALPHA).errors == 1
    assert first.asked.count(first.asked[0]) == 1
