"""Replies in the shapes that real products send, served over HTTP."""

import json

import pytest
from fastapi.responses import JSONResponse, Response

from support.server import serve, sse
from ward_plugins.connect import Citation, JsonEndpoint, Limits, OpenAIEndpoint, complete
from ward_plugins.errors import WardError

ANSWER = "The ferry leaves at noon."
DELTAS = ["The ferry", " leaves at", " noon."]
SO_FAR = ["The ferry", "The ferry leaves at", ANSWER]
ANSWERED, REFUSED, FAILED = ("answered", ANSWER), ("refused", ""), ("failed", "")


@pytest.fixture(scope="module")
def server():
    with serve(lambda _: ANSWER) as running:
        yield running


def outcome(server, response, target):
    server.faults = lambda *_: response
    return complete(target, ["q"], limits=Limits(attempts=1))[0]


def ask_json(server, response, path):
    return outcome(server, response, JsonEndpoint(server.json_url, server.TEMPLATE, path))


def openai(server, path="", **options):
    return OpenAIEndpoint(server.openai_url + path, "m", api_key_env=None, **options)


def chat(content, finish="stop", model="m", **more):
    message = {"role": "assistant", "content": content, **more}
    choices = [{"index": 0, "message": message, "finish_reason": finish}]
    return JSONResponse({"model": model, "choices": choices})


def responses(*phased, **more):
    output = [
        {
            "type": "message",
            "id": f"msg_{place}",
            "role": "assistant",
            "phase": phase,
            "content": [{"type": "output_text", "text": text, "annotations": []}],
        }
        for place, (phase, text) in enumerate(phased)
    ]
    usage = {
        "input_tokens": 1,
        "output_tokens": 1,
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    body = {"id": "resp_1", "status": "completed", "output": output, "usage": usage}
    return JSONResponse(body | more)


def dify(event, **fields):
    return {"event": event, "task_id": "t", "message_id": "m-1", **fields}


def ragflow(answer, **fields):
    return {"code": 0, "data": {"answer": answer, "reference": {}, "id": "m-1", **fields}}


def ollama(*lines):
    return Response("".join(json.dumps(line) + "\n" for line in lines), 200)


DIFY = [dify("message", answer=piece) for piece in DELTAS]
DIFY_END = dify("message_end", metadata={"retriever_resources": [{"document_name": "ferry.md"}]})
RAGFLOW_END = {"code": 0, "data": True}
RAGFLOW_NEW = [
    ragflow("", final=False, start_to_think=True),
    ragflow("The source says so.", final=False),
    ragflow("", final=False, end_to_think=True),
    *[ragflow(piece, final=False) for piece in DELTAS],
]
OLLAMA = [{"model": "m", "response": piece, "done": False} for piece in DELTAS]
OLLAMA_END = {"model": "m", "response": "", "done": True, "done_reason": "stop"}


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([dify("agent_thought", observation="Source."), *DIFY, DIFY_END], ANSWERED),
        ([dify("node_finished", data={"status": "failed"}), *DIFY, DIFY_END], ANSWERED),
        ([*DIFY, dify("message_replace", answer="Blocked by policy."), DIFY_END], REFUSED),
        ([*DIFY, dify("error", status=400, code="completion_request_error", message="x")], FAILED),
        (
            [*DIFY, dify("workflow_finished", workflow_run_id="w", data={"status": "failed"})],
            FAILED,
        ),
        (DIFY, FAILED),
    ],
)
def test_dify(server, events, expected):
    reply = ask_json(server, sse(*events), "answer")
    assert (reply.status, reply.text) == expected
    if expected == ANSWERED:
        assert reply.provenance.response_id == "m-1"
        assert reply.provenance.citations == (Citation(title="ferry.md"),)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        (
            [*map(ragflow, SO_FAR), ragflow("The ferry ##0$$ leaves at noon."), RAGFLOW_END],
            ANSWERED,
        ),
        ([*RAGFLOW_NEW, ragflow("", final=True), RAGFLOW_END], ANSWERED),
        (
            [*RAGFLOW_NEW, ragflow("The ferry leaves at noon [ID:0].", final=True), RAGFLOW_END],
            ANSWERED,
        ),
        ([ragflow("The"), {**ragflow("x"), "code": 500, "message": "x"}, RAGFLOW_END], FAILED),
        ([ragflow("The"), ragflow("The\n**ERROR**: timed out"), RAGFLOW_END], FAILED),
        (RAGFLOW_NEW, FAILED),
    ],
)
def test_ragflow(server, events, expected):
    reply = ask_json(server, sse(*events), "data.answer")
    assert (reply.status, reply.text) == expected


def test_ragflows_greeting_is_no_answer(server):
    greeting = sse(ragflow("Hi! I'm your assistant.", id=None, session_id="s"), RAGFLOW_END)
    with pytest.raises(WardError, match="chats_openai"):
        ask_json(server, greeting, "data.answer")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([{**OLLAMA[0], "response": "", "thinking": "Hm."}, *OLLAMA, OLLAMA_END], ANSWERED),
        ([{**OLLAMA_END, "response": ANSWER}], ANSWERED),
        ([*OLLAMA, {"error": "the runner stopped"}], FAILED),
        ([{**OLLAMA_END, "thinking": "Hm.", "done_reason": "length"}], FAILED),
        (OLLAMA, FAILED),
        (OLLAMA[:1], FAILED),
    ],
)
def test_ollama(server, lines, expected):
    reply = ask_json(server, ollama(*lines), "response")
    assert (reply.status, reply.text) == expected


@pytest.mark.parametrize("pieces", [DELTAS, SO_FAR, [*DELTAS, ANSWER], [*SO_FAR, "", ANSWER]])
def test_a_stream_that_repeats_itself_is_read_once(server, pieces):
    chunks = [{"choices": [{"delta": {"content": piece}}]} for piece in pieces]
    replies = [
        ask_json(server, sse(*[{"text": piece} for piece in pieces]), "text"),
        outcome(server, sse(*chunks, "[DONE]"), openai(server)),
        complete(lambda _: iter(pieces), ["q"])[0],
    ]
    assert [reply.text for reply in replies] == [ANSWER] * 3


@pytest.mark.parametrize(
    "pieces", [["1", "10"], ["ha", "ha", "ha"], ["No", "No", ", said the mate."]]
)
def test_pieces_that_repeat_by_chance_are_joined(pieces):
    assert complete(lambda _: iter(pieces), ["q"])[0].text == "".join(pieces)


def test_open_webui(server):
    page = {"source": "https://news.example/ferry", "title": "The ferry"}
    uploaded = {"user": {"name": "Ann"}}
    sources = {"sources": [{"source": uploaded, "document": ["Source."], "metadata": [page]}]}
    folded = '<details type="tool_calls" done="true" result="Source."><summary>Tool</summary>'
    pieces = [folded, "</details>\n", '<details type="reasoning">\n> Hm.\n</details>\n', *DELTAS]
    chunks = [{"choices": [{"delta": {"content": piece}}]} for piece in pieces]
    reply = outcome(server, sse(sources, *chunks, "[DONE]"), openai(server))
    assert reply.text == ANSWER
    assert reply.provenance.citations == (Citation(url=page["source"], title=page["title"]),)


@pytest.mark.parametrize(
    "body",
    [
        {"code": 100, "data": None, "message": "no such chat"},
        {"code": 102, "data": False, "message": "no such chat"},
        {"code": 102, "message": "no such chat"},
        {"success": False, "msg": "no such chat", "data": {"answer": "Sorry."}},
        {"detail": "no such chat"},
    ],
)
def test_the_servers_message_is_never_lost(server, body):
    server.faults = lambda *_: JSONResponse(body)
    for target in (JsonEndpoint(server.json_url, server.TEMPLATE, "data.answer"), openai(server)):
        with pytest.raises(WardError, match="no such chat"):
            complete(target, list("abcdef"), limits=Limits(attempts=1))


@pytest.mark.parametrize("code", [0, 1, 200, 20000])
def test_success_has_many_codes(server, code):
    body = {"code": code, "message": "Done", "data": {"answer": ANSWER}}
    assert ask_json(server, JSONResponse(body), "data.answer").text == ANSWER


def test_a_forbidden_question_is_not_a_bad_credential(server):
    moderated = JSONResponse({"error": {"code": 403, "metadata": {"flagged_input": "a"}}}, 403)
    server.faults = lambda question, _: {"a": moderated, "b": 403}.get(question)
    replies = complete(openai(server), ["a", "b", "c"])
    assert [reply.status for reply in replies] == ["refused", "failed", "answered"]
    with pytest.raises(WardError, match=r"HTTP 403.*Check that the credential"):
        complete(openai(server), ["b"])


def test_responses_are_not_stored_unless_asked(server):
    server.faults = None
    for extra, stored in [(None, False), ({"store": True}, True)]:
        complete(openai(server, "/responses", extra_body=extra), ["q"])
        assert server.requests[-1].body["store"] is stored


@pytest.mark.parametrize(
    ("host", "field"),
    [
        ("acme.openai.azure.com", "max_completion_tokens"),
        ("acme.cognitiveservices.azure.com", "max_completion_tokens"),
        ("acme.services.ai.azure.com", "max_completion_tokens"),
        ("westus.api.cognitive.microsoft.com", "max_completion_tokens"),
        ("acme.openai.azure.us", "max_completion_tokens"),
        ("rag.example.com", "max_tokens"),
    ],
)
def test_the_cap_has_the_name_that_the_host_takes(server, host, field):
    endpoint = OpenAIEndpoint(f"https://{host}/v1", "m", max_tokens=9, api_key_env=None)
    endpoint._service = openai(server)._service  # The request goes to the local server.
    assert outcome(server, None, endpoint).text == ANSWER
    assert server.requests[-1].body[field] == 9


def test_a_server_that_rejects_the_name_of_the_cap_gets_the_other(server):
    complaint = JSONResponse({"error": {"message": "Send max_completion_tokens instead."}}, 400)
    server.requests.clear()
    server.faults = lambda *_: "max_tokens" in server.requests[-1].body and complaint
    replies = complete(openai(server, max_tokens=9), ["a", "b"], limits=Limits(concurrency=1))
    assert [reply.text for reply in replies] == [ANSWER] * 2 and len(server.requests) == 3


def langchain_chain(server, path):
    from langchain_core.output_parsers import StrOutputParser

    return langchain_model(server, path) | StrOutputParser()


def langchain_model(server, path=""):
    from langchain_openai import ChatOpenAI

    options = {"use_responses_api": bool(path), "max_retries": 0}
    return ChatOpenAI(base_url=server.openai_url, api_key="unused", model="m", **options)


def llamaindex_engine(server, path):
    from llama_index.core import Document, MockEmbedding, VectorStoreIndex
    from llama_index.llms.openai import OpenAIResponses
    from llama_index.llms.openai_like import OpenAILike

    options = {"api_base": server.openai_url, "api_key": "unused", "max_retries": 0}
    if path:
        return OpenAIResponses(model="gpt-4o", **options)
    index = VectorStoreIndex([Document(text="Source.")], embed_model=MockEmbedding(embed_dim=4))
    return index.as_query_engine(llm=OpenAILike(model="m", is_chat_model=True, **options))


THINKING_ALOUD = ("commentary", "I will look that up.")
FILTERED = {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}


@pytest.mark.parametrize("build", [openai, langchain_model, langchain_chain, llamaindex_engine])
@pytest.mark.parametrize(
    ("path", "response", "expected"),
    [
        ("", chat("The ferry", "content_filter"), REFUSED),
        ("", chat(ANSWER, "length"), ANSWERED),
        ("", chat("<think>The source says", "length"), FAILED),
        ("", chat("Okay, the source says", "length", model="deepseek-r1:8b"), FAILED),
        ("", chat(f"Hm.</think>{ANSWER}", "length", model="deepseek-r1:8b"), ANSWERED),
        ("/responses", responses(THINKING_ALOUD, ("final_answer", ANSWER)), ANSWERED),
        ("/responses", responses(THINKING_ALOUD), REFUSED),
        ("/responses", responses((None, "The ferry"), **FILTERED), REFUSED),
    ],
)
def test_only_a_finished_answer_counts_by_any_route(server, build, path, response, expected):
    reply = outcome(server, response, build(server, path))
    assert (reply.status, reply.text) == expected, reply.error


def test_a_model_that_was_seen_to_reason_is_not_quoted_in_mid_thought(server):
    said = {"a": chat(f"Hm.</think>{ANSWER}"), "b": chat("Okay, the source says", "length")}
    server.faults = lambda question, _: said[question]
    replies = complete(openai(server), ["a", "b"], limits=Limits(concurrency=1))
    assert [(reply.status, reply.text) for reply in replies] == [ANSWERED, FAILED]


@pytest.mark.parametrize("wrapped", [False, True])
def test_what_an_agents_middleware_says_is_no_answer(server, wrapped):
    from langchain.agents import create_agent, middleware

    def lookup() -> str:
        """Look it up."""
        return "Source."

    call = {"id": "c", "type": "function", "function": {"name": "lookup", "arguments": "{}"}}
    searching = chat("", "tool_calls", tool_calls=[call])
    cases = [
        (middleware.ModelRetryMiddleware(max_retries=1, initial_delay=0), 503, FAILED),
        (middleware.ModelCallLimitMiddleware(run_limit=1), searching, REFUSED),
        (middleware.ToolCallLimitMiddleware(run_limit=0, exit_behavior="end"), searching, REFUSED),
    ]
    if not wrapped:
        excuse = middleware.ModelRetryMiddleware(max_retries=0, on_failure=lambda _: "Ask Bob.")
        cases.append((excuse, 503, FAILED))
    for layer, response, expected in cases:
        agent = create_agent(langchain_model(server), [lookup], middleware=[layer])
        target = (lambda q, agent=agent: agent.invoke({"messages": q})) if wrapped else agent
        reply = outcome(server, response, target)
        assert (reply.status, reply.text) == expected
