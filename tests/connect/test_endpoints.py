import logging
import traceback

import pytest
from fastapi.responses import JSONResponse, RedirectResponse, Response

from support.server import FAULTS, random_faults, serve, sse
from ward_plugins.connect import JsonEndpoint, Limits, OpenAIEndpoint, complete
from ward_plugins.errors import WardError

QUESTIONS = [f"question {number}" for number in range(40)]
QUICK = Limits(backoff=0)
SECRET = "hush/hush+0123"
KINDS = {
    "base": lambda s: OpenAIEndpoint(s.openai_url + "/", "m"),
    "host": lambda s: OpenAIEndpoint(s.url, "m"),
    "full": lambda s: OpenAIEndpoint(s.openai_url + "/chat/completions", "m"),
    "responses": lambda s: OpenAIEndpoint(s.openai_url + "/responses", "m"),
    "json": lambda s: JsonEndpoint(s.json_url, s.TEMPLATE, s.ANSWER_PATH),
}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("WARD_API_KEY", raising=False)
    with serve(lambda question: f"Re: {question}") as running:
        yield running


@pytest.mark.parametrize("stream", [False, True])
def test_only_the_answer_comes_back_and_text_stays_text(server, stream):
    server.stream = stream
    question = 'a", "b": \\1 {{conversation_id}} ${HOME} {{question}}\n\ndata: \u2028 日本語 😀'
    for build in KINDS.values():
        assert complete(build(server), [question])[0].text == f"Re: {question}"


def test_each_question_has_a_fresh_conversation(server):
    headers = {"X-Chat": "{{conversation_id}}"}
    endpoint = JsonEndpoint(server.json_url, server.TEMPLATE, server.ANSWER_PATH, headers=headers)
    complete(endpoint, QUESTIONS[:3])
    assert len({request.body["session"] for request in server.requests}) == 3
    assert all(r.headers["x-chat"] == r.body["session"] for r in server.requests)


def test_max_tokens_has_the_name_that_each_api_uses(server):
    for path in ("", "/responses"):
        complete(OpenAIEndpoint(server.openai_url + path, "m", max_tokens=9), ["q"])
    chat, responses = (request.body for request in server.requests)
    assert (chat["max_tokens"], responses["max_output_tokens"]) == (9, 9)


@pytest.mark.parametrize("kind", ["base", "json"])
def test_thirty_percent_faults_lose_nothing(server, kind):
    server.faults = random_faults(0.3)
    replies = complete(KINDS[kind](server), QUESTIONS, limits=Limits(attempts=10, backoff=0))
    assert [reply.text for reply in replies] == [f"Re: {question}" for question in QUESTIONS]
    assert sum(reply.attempts for reply in replies) == len(server.requests) > 45


@pytest.mark.parametrize("fault", [*FAULTS, 400])
def test_a_lasting_fault_fails_only_its_question(server, fault):
    server.faults = lambda question, _: fault if question == "bad" else None
    limits = Limits(attempts=2, backoff=0, timeout=1.5 if fault == "hang" else 60)
    good, bad = complete(KINDS["base"](server), ["good", "bad"], limits=limits)
    assert (good.status, bad.status, bad.text) == ("answered", "failed", "")
    assert bad.attempts == (1 if fault in ("oversized", 400) else 2)


def test_retry_after_holds_back_later_questions_too(server):
    busy = Response(status_code=429, headers={"Retry-After": "0.4"})
    server.faults = lambda question, _: busy if question == "a" else None
    complete(KINDS["base"](server), ["a", "b"], limits=Limits(concurrency=1, attempts=2, backoff=0))
    first, second, third = (request.at for request in server.requests)
    assert min(second - first, third - second) >= 0.4


def choice(finish="stop", **message):
    return JSONResponse({"choices": [{"message": message, "finish_reason": finish}]})


def deltas(*items, end=("[DONE]",)):
    return sse(*[{"choices": [{"delta": item}]} for item in items], *end)


def test_what_the_protocol_says_of_a_reply(server):
    parts = [{"type": "thinking", "thinking": "x"}, {"type": "text", "text": "Yes."}]
    tool = [{"role": "tool", "content": "source"}, {"content": "source"}]
    cases = [
        (choice(content=None, refusal="No."), "refused", ""),
        (choice("content_filter", content="Half"), "refused", ""),
        (choice("tool_calls", content=None), "refused", ""),
        (JSONResponse({"error": {"code": "content_filter"}}, 400), "refused", ""),
        (choice("length", content="Cut"), "answered", "Cut"),
        (choice("length", content=None, reasoning="x"), "failed", ""),
        (choice(content=parts), "answered", "Yes."),
        (JSONResponse({"error": "overloaded"}), "failed", ""),
        (deltas(*tool, {"role": "assistant", "content": "Yes."}), "answered", "Yes."),
        (deltas({"content": "Half"}, end=()), "failed", ""),
        (deltas({"content": "Half"}, end=({"error": "x"}, "[DONE]")), "failed", ""),
        (Response("[" * 100_000), "failed", ""),
    ]
    server.faults = lambda question, _: cases[int(question)][0]
    questions = [str(number) for number in range(len(cases))]
    replies = complete(KINDS["base"](server), questions, limits=Limits(attempts=1))
    assert [(reply.status, reply.text) for reply in replies] == [case[1:] for case in cases]


@pytest.mark.parametrize("status", [401, 402, 404])
def test_incurable_statuses_stop_at_once(server, status):
    server.faults = lambda *_: status
    with pytest.raises(WardError, match=f"HTTP {status}.*Check"):
        complete(KINDS["base"](server), QUESTIONS, limits=Limits(concurrency=1))
    assert len(server.requests) == 1


@pytest.mark.parametrize("path", ["data.reply", "data.sources", "data.answers[3].text"])
@pytest.mark.parametrize("count", [1, 40])
def test_a_wrong_answer_path_is_an_error(server, path, count):
    with pytest.raises(WardError, match="Correct the answer path"):
        complete(
            JsonEndpoint(server.json_url, server.TEMPLATE, path), QUESTIONS[:count], limits=QUICK
        )


def test_a_server_that_has_gone():
    with serve(str.upper) as gone:
        endpoint = KINDS["base"](gone)
    with pytest.raises(WardError, match="ConnectError"):
        complete(endpoint, QUESTIONS, limits=QUICK)


def test_missing_credentials_are_named(server):
    with pytest.raises(WardError, match="ABSENT_KEY is not set"):
        complete(OpenAIEndpoint(server.url, "m", api_key_env="ABSENT_KEY"), ["q"])
    assert not server.requests
    server.api_key = "right"
    with pytest.raises(WardError, match="WARD_API_KEY is not set"):
        complete(KINDS["base"](server), ["q"])


def json_with(server, url=None, template=None, **options):
    url, template = url or server.json_url, template or server.TEMPLATE
    return JsonEndpoint(url, template, server.ANSWER_PATH, **options)


@pytest.mark.parametrize(
    "build",
    [
        KINDS["base"],
        lambda s: OpenAIEndpoint(
            s.url.replace("//", "//me:hush%2Fhush+0123@"), "m", api_key_env=None
        ),
        lambda s: json_with(s, s.json_url + "?code=hush%2Fhush%2B0123"),
        lambda s: json_with(s, s.json_url + "?k=${WARD_API_KEY}"),
        lambda s: json_with(s, headers={"X-Api-Key": "${WARD_API_KEY}"}),
        lambda s: json_with(s, template={"query": {"text": "{{question}}"}, "api_key": SECRET}),
    ],
)
def test_an_echoed_credential_goes_nowhere(server, build, monkeypatch, caplog):
    monkeypatch.setenv("WARD_API_KEY", SECRET)
    caplog.set_level(logging.ERROR, "uvicorn")  # The server may log what it was sent.
    caplog.set_level(logging.DEBUG)

    def echo(_=None):
        request = server.requests[-1]
        return f"{SECRET} {request.url} {request.headers.get('authorization')}"

    server.answer = echo
    server.faults = lambda q, _: q != "ok" and Response(echo(), int(q), headers={"X-Echo": echo()})
    endpoint = build(server)
    replies = complete(endpoint, ["ok", "500", "200"], limits=Limits(attempts=1))
    with pytest.raises(WardError) as caught:
        complete(endpoint, ["401"])
    sent = repr(server.requests[0])
    assert "hush" in sent or "Basic bWU6aHVz" in sent
    assert "[redacted]" in replies[0].text and "HTTP Request" in caplog.text
    error = "".join(traceback.format_exception(caught.value))
    shown = f"{endpoint!r} {replies} {error} {caplog.text}"
    assert "hush" not in shown and "bWU6aHVz" not in shown


def test_redirects_are_followed_only_within_the_origin(server, monkeypatch):
    monkeypatch.setenv("WARD_API_KEY", SECRET)
    server.api_key = SECRET
    server.faults = lambda _, attempt: attempt == 1 and RedirectResponse("/v1/chat/completions")
    assert complete(KINDS["base"](server), ["q"])[0].text == "Re: q"
    with serve(str.upper) as other:
        server.faults = lambda *_: RedirectResponse(other.openai_url + "/chat/completions")
        with pytest.raises(WardError, match="redirects to"):
            complete(KINDS["base"](server), ["q"])
    assert not other.requests


def test_names_tell_assistants_apart(server):
    def name(bot, token):
        template = {"q": "{{question}}", "bot": bot}
        return json_with(server, f"{server.json_url}?token={token}", template).name

    assert name("a", "one") == name("a", "two") != name("b", "one")
    assert len({KINDS[kind](server).name for kind in ("base", "host", "full")}) == 1


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: OpenAIEndpoint("127.0.0.1:8000/?key=hush", "m"), "URL is not valid"),
        (lambda: OpenAIEndpoint("http://me:hush/x@127.0.0.1", "m"), "URL is not valid"),
        (lambda: OpenAIEndpoint("http://127.0.0.1", "m", api_key_env="sk-hush"), "not a key"),
        (lambda: OpenAIEndpoint("http://127.0.0.1", "m", headers={"api-key": "hush"}), "variable"),
        (lambda: JsonEndpoint("http://127.0.0.1", '{"q": {{question}}}', "a"), "inside strings"),
        (lambda: JsonEndpoint("http://127.0.0.1", {"q": "hush"}, "a"), "no place"),
    ],
)
def test_bad_settings_are_refused_without_repeating_them(build, message):
    with pytest.raises(WardError, match=message) as caught:
        build()
    assert "hush" not in str(caught.value)
