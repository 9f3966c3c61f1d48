import asyncio
import functools
import random
import signal
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from ward_plugins.connect import Limits, Target, as_target, ask_all, complete, run_sync
from ward_plugins.connect.faults import retry_after, status_fault
from ward_plugins.errors import WardError

QUESTIONS = [f"q{number}" for number in range(30)]
QUICK = Limits(backoff=0)


def plain(question):
    return question.upper()


async def awaited(question):
    return question.upper()


def streamed(question):
    yield from f"<think>hm</think>{question.upper()}"


async def streamed_async(question):
    for character in question.upper():
        yield character


class Custom(Target):
    name = "custom"

    async def ask(self, question):
        return f"<think>hm</think>{question.upper()}"


@pytest.mark.parametrize(
    "target", [plain, awaited, streamed, streamed_async, str.upper, Custom(), lambda q: awaited(q)]
)
def test_every_kind_of_callable(target):
    assert [reply.text for reply in complete(target, ["ab", "cd"])] == ["AB", "CD"]


@pytest.mark.parametrize(
    ("said", "answer"),
    [
        ("<think>a</think> Yes.", "Yes."),
        ("Yes. <THINK>never closed", "Yes."),
        ("opened by the template</think>Yes.", "Yes."),
        ("<think>a<think>b</think>c</think>Yes.", "Yes."),
        ("[THINK]a[/THINK]Yes.<thinking>b</thinking>", "Yes."),
        ("None of them, I think.", "None of them, I think."),
        ("half \ud83d", "half ?"),
        ({"answer": "Yes.", "context": "source"}, "Yes."),
        *[(nothing, "") for nothing in (None, " ", "None", "Empty Response", "<think>cut off")],
    ],
)
def test_only_the_answer_is_kept(said, answer):
    [reply] = complete(lambda _: said, ["q"])
    assert (reply.text, reply.status) == (answer, "answered" if answer else "refused")


@pytest.mark.parametrize("result", [object(), ["a source"], {"context": "a source"}, 7, b"bytes"])
def test_other_results_are_never_turned_into_text(result):
    with pytest.raises(WardError, match="output_key="):
        complete(lambda _: result, ["q"])


def test_keys_for_callables():
    def ask(*, text):
        return {"out": [{"said": text}]}

    with pytest.raises(WardError, match="input_key="):
        as_target(ask)
    target = as_target(ask, input_key="text", output_key="out[0].said")
    assert complete(target, ["hello"])[0].text == "hello"
    with pytest.raises(WardError, match="OpenAIEndpoint"):
        as_target("http://127.0.0.1/v1")


def test_names_are_specific_and_hold_no_arguments():
    assert as_target(plain).name.endswith("test_asking.plain")
    assert as_target(lambda q: plain(q)).name != as_target(lambda q: streamed(q)).name
    assert "hush" not in repr(as_target(functools.partial(lambda q, key: q, key="hush")))
    original = Custom()
    assert (as_target(original, name="other").name, original.name) == ("other", "custom")


@pytest.mark.parametrize(
    ("limits", "stateful", "peak"),
    [(None, False, 1), (Limits(concurrency=3), False, 3), (Limits(concurrency=3), True, 1)],
)
def test_concurrency_is_bounded(limits, stateful, peak):
    inside, counts = set(), []

    async def answer(question):
        inside.add(question)
        counts.append(len(inside))
        await asyncio.sleep(0.03)
        inside.remove(question)
        return question

    target = Custom()
    target.ask, target.stateful = answer, stateful
    assert [reply.text for reply in complete(target, QUESTIONS[:8], limits=limits)] == QUESTIONS[:8]
    assert max(counts) == peak


def test_look_ahead_is_bounded_and_stopping_delivers_what_is_in_flight():
    asked, delivered = [], []

    class SlowFirst(Custom):
        async def ask(self, question):
            asked.append(question)
            while question == "q0" and len(delivered) < 5:
                await asyncio.sleep(0.01)
            await asyncio.sleep(0.1 if question == "q0" else 0)
            return question

    def on_reply(index, reply):
        assert threading.current_thread() is threading.main_thread()
        delivered.append(index)
        return index != 0

    run_sync(ask_all(SlowFirst(), QUESTIONS, on_reply, limits=Limits(concurrency=3)))
    assert asked == QUESTIONS[:6]
    assert delivered == [1, 2, 3, 4, 5, 0]
    stopped = complete(plain, QUESTIONS, limits=Limits(concurrency=3), on_reply=lambda *_: False)
    assert [reply.text for reply in stopped] == ["Q0", "Q1", "Q2"]


def test_the_rate_limit_covers_retries():
    calls = []

    def flaky(question):
        calls.append(question)
        return 1 / (calls.count(question) - 1) and question

    start = time.monotonic()
    complete(
        flaky, QUESTIONS[:3], limits=Limits(concurrency=3, requests_per_minute=1200, backoff=0)
    )
    assert len(calls) == 6
    assert time.monotonic() - start >= 5 * 0.05


def test_concurrency_never_changes_the_result():
    def outcomes(concurrency):
        calls = []

        def flaky(question):
            calls.append(question)
            rng = random.Random(f"{question}/{calls.count(question)}")
            time.sleep(rng.random() / 500)
            if rng.random() < 0.3:
                raise RuntimeError("down")
            return question

        limits = Limits(concurrency=concurrency, attempts=2, backoff=0)
        replies = complete(flaky, [f"q{n}" for n in range(100)], limits=limits)
        return [(reply.status, reply.text, reply.attempts) for reply in replies]

    serial = outcomes(1)
    assert serial == outcomes(8)
    assert {status for status, _, _ in serial} == {"answered", "failed"}


def test_a_broken_target_stops_early_with_the_cause_and_no_secret(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "hush-hush-hush")
    asked = set()

    def broken(question):
        asked.add(question)
        raise OSError(
            "no route for hush-hush-hush to db://me:hush@host/x?t=hush\x1b[0m" + "x" * 999
        )

    with pytest.raises(WardError, match="OSError: no route") as caught:
        complete(broken, QUESTIONS, limits=QUICK)
    assert len(asked) == 5
    assert "hush" not in str(caught.value) and str(caught.value).isprintable()


def test_refusals_and_scattered_failures_do_not_stop_the_round():
    def answer(question):
        return next(iter(())) if int(question[1:]) % 5 else ""

    replies = complete(answer, QUESTIONS, limits=QUICK)
    assert [reply.status for reply in replies] == (["refused"] + ["failed"] * 4) * 6


def test_answers_in_flight_survive_a_fatal_fault():
    async def answer(question):
        await asyncio.sleep({"q0": 0, "q1": 0.1, "q2": 0.3}[question])
        if question == "q1":
            raise WardError("The key was revoked.")
        return question

    kept = {}
    with pytest.raises(WardError, match="revoked"):
        complete(answer, QUESTIONS[:3], limits=Limits(concurrency=3), on_reply=kept.__setitem__)
    assert sorted(kept) == [0, 2]


def test_long_answers_and_endless_streams_fail():
    [reply] = complete(lambda _: "x" * 11, ["q"], limits=Limits(max_answer_chars=10))
    assert (reply.status, reply.text, reply.attempts) == ("failed", "", 1)
    [reply] = complete(lambda _: iter(lambda: "x" * 9999, None), ["q"])
    assert "ran past" in reply.error


def test_a_late_call_leaves_before_the_next_enters():
    events = []

    def slow(question):
        events.append("in")
        time.sleep(1.1 if len(events) == 1 else 0)
        events.append("out")
        return question

    [reply] = complete(slow, ["q"], limits=Limits(timeout=1, backoff=0))
    assert (events, reply.attempts) == (["in", "out", "in", "out"], 2)


def test_a_hung_stateful_target_is_not_entered_again():
    release = threading.Event()
    target = as_target(lambda _: release.wait())
    target.stateful = True
    with pytest.raises(WardError, match="second conversation"):
        complete(target, QUESTIONS, limits=Limits(timeout=0.05))
    release.set()


HUNG = """
import asyncio, signal, sys, threading
from ward_plugins.connect import Limits, complete
signal.signal(signal.SIGINT, signal.default_int_handler)
assert not {"httpx", "langchain_core", "llama_index.core", "torch"} & set(sys.modules)
def hang(question):
    print("asked", flush=True)
    threading.Event().wait()
async def notebook():
    complete(hang, ["q"])
"""


@pytest.mark.parametrize(
    ("call", "interrupt"),
    [
        ("complete(hang, ['q'], limits=Limits(timeout=0.1, attempts=1))", False),
        ("complete(hang, ['q'])", True),
        ("asyncio.new_event_loop().run_until_complete(notebook())", True),
    ],
)
def test_a_hung_call_blocks_neither_exit_nor_ctrl_c(call, interrupt):
    command = [sys.executable, "-c", HUNG + call]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            assert process.stdout.readline() == b"asked\n"
            if interrupt:
                process.send_signal(signal.SIGINT)
            assert process.wait(60) == (-signal.SIGINT if interrupt else 0)
        finally:
            process.kill()


def test_complete_works_inside_a_running_loop():
    async def notebook():
        return complete(awaited, ["a"])

    assert asyncio.run(notebook())[0].text == "A"


def test_retry_after_takes_seconds_milliseconds_or_a_date():
    soon = format_datetime(datetime.now(UTC) + timedelta(seconds=100), usegmt=True)
    assert 50 < retry_after({"retry-after": soon}) <= 100
    values = ["2.5", "-1", "nan", "", "soon", "Mon, 01 Jan 2001 00:00:00 GMT"]
    assert [retry_after({"retry-after": value}) for value in values] == [2.5, 0, 0, 0, 0, 0]
    assert retry_after({"retry-after": "2", "retry-after-ms": "1500"}) == 1.5
    assert retry_after({"retry-after": "2", "retry-after-ms": "soon"}) == 2
    assert status_fault(429, {"retry-after": "500"}, "").retry_after == 120
