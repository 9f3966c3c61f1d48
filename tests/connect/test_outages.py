import time

import pytest
from fastapi.responses import JSONResponse, Response

from support.server import serve
from ward_plugins.connect import (
    Asker,
    Limits,
    OpenAIEndpoint,
    TargetUnavailable,
    ask_all,
    complete,
    run_sync,
)

QUESTIONS = [f"question {number}" for number in range(40)]
SERIAL = Limits(concurrency=1, attempts=2, backoff=0)
GERMAN = "Ihr Tageskontingent ist aufgebraucht."


class Metered:
    """Answers so many times, and then says `notice`."""

    def __init__(self, allowance, notice):
        self.allowance, self.notice, self.asked = allowance, notice, []

    def __call__(self, question):
        self.asked.append(question)
        return f"Re: {question}" if len(self.asked) <= self.allowance else self.notice


def one_by_one(asker, questions, kept):
    for question in questions:
        run_sync(asker.ask_all([question], lambda _, r, q=question: kept.append((q, r))))


@pytest.mark.parametrize(
    ("fault", "cause", "requests"),
    [
        (503, "5 questions in a row.*HTTP 503", 2 + 5 * 2),
        (403, "HTTP 403.*Check that the credential", 2 + 5),
        (JSONResponse({"error": "Daily limit reached"}), "no quota left.*Daily limit", 3),
        (JSONResponse({"error": {"code": "insufficient_quota"}}, 429), "no quota left", 3),
        (JSONResponse({"code": "provider_quota_exceeded"}, 400), "no quota left", 3),
        (Response(status_code=429, headers={"Retry-After": "7200"}), "120 minutes", 3),
        (None, "daily limit reached", 2 + 5),
    ],
)
def test_an_outage_stops_the_run_and_is_never_an_answer(fault, cause, requests):
    def faults(question, _):
        return None if question in QUESTIONS[:2] else fault

    kept = []
    with serve(Metered(2, "daily limit reached"), faults=faults) as server:
        asker = Asker(OpenAIEndpoint(server.url, "m", api_key_env=None), SERIAL)
        with pytest.raises(TargetUnavailable, match=cause):
            one_by_one(asker, QUESTIONS, kept)
    assert len(server.requests) == requests
    assert [reply.status for _, reply in kept] == ["answered"] * 2 + ["failed"] * (len(kept) - 2)


@pytest.mark.parametrize(
    "notice",
    [
        "Daily limit reached",
        "⚠️ You’ve reached your daily message limit. Upgrade to continue.",
        "Sorry, you have used all of your free questions for today.",
        "You have exceeded the limit of 20 messages per day.",
        "Error 429: Too many requests",
        "Quota exceeded for this month.",
        "The service is temporarily unavailable, please come back soon.",
        "Oops! Something went wrong.",
        "The ferry leaves\n**ERROR**: connection reset",
        "Model call failed after 2 attempts with APITimeoutError: Request timed out.",
    ],
)
def test_a_notice_is_a_failure(notice):
    [reply] = complete(lambda _: notice, ["q"], limits=SERIAL)
    assert (reply.status, reply.text) == ("failed", "")


@pytest.mark.parametrize(
    "answer",
    [
        "The daily limit is 500 requests.",
        "If the daily limit is reached, the API returns 429.",
        "The daily limit was reached.",
        "The service is unavailable on Sundays.",
        "Something went wrong with the boiler, so the ferry was late.",
        "Sorry, I don't know.",
        "Too many requests. " + "That is what the clerk wrote of the planning office. " * 9,
    ],
)
def test_an_answer_about_limits_is_an_answer(answer):
    assert complete(lambda _: answer, ["q"])[0].text == answer.strip()


@pytest.mark.parametrize("notice", [GERMAN, ""])
@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_notice_in_unknown_words_is_found_by_asking_again(notice, concurrency):
    target, kept = Metered(6, notice), {}
    with pytest.raises(TargetUnavailable, match=notice or "no answer"):
        run_sync(
            ask_all(target, QUESTIONS, kept.__setitem__, limits=Limits(concurrency=concurrency))
        )
    assert len(kept) == 6 + 2
    assert len(target.asked) <= 6 + 2 + concurrency + 3


def test_a_resumed_run_knows_the_notice_on_each_later_day():
    target, kept = Metered(4, GERMAN), []
    for allowance, delivered in [(4, 6), (0, 6), (4, 12)]:
        target.asked, target.allowance = [], allowance
        with pytest.raises(TargetUnavailable):
            one_by_one(Asker(target, earlier=list(kept)), QUESTIONS[len(kept) :], kept)
        assert len(kept) == delivered


@pytest.mark.parametrize(
    ("known", "stock", "extra"),
    [(2, "Das weiß ich nicht.", 1), (2, "I don't know.", 0), (0, "Das weiß ich nicht.", 0)],
)
def test_a_system_that_declines_most_questions_is_asked_to_the_end(known, stock, extra):
    asked, kept = [], []

    def answer(question):
        asked.append(question)
        return f"Re: {question}" if question in QUESTIONS[:known] else stock

    one_by_one(Asker(answer), QUESTIONS, kept)
    assert (len(kept), len(asked)) == (40, 40 + extra)


def test_a_run_can_go_on_past_questions_that_always_fail():
    asker, kept = Asker(lambda q: q if q in QUESTIONS[6:] else 1 / 0, SERIAL), []
    with pytest.raises(TargetUnavailable):
        one_by_one(asker, QUESTIONS, kept)
    one_by_one(asker, QUESTIONS[5:], kept)
    assert [reply.status for _, reply in kept] == ["failed"] * 6 + ["answered"] * 34


def test_the_pace_is_kept_across_rounds():
    start = time.monotonic()
    one_by_one(Asker(str.upper, Limits(requests_per_minute=1200)), QUESTIONS[:4], [])
    assert time.monotonic() - start >= 3 * 0.05
