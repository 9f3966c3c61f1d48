import json

import pytest
from fastapi.responses import JSONResponse

from support.server import serve
from ward_plugins.connect import (
    Citation,
    JsonEndpoint,
    Limits,
    OpenAIEndpoint,
    Provenance,
    Reply,
    complete,
    note_provenance,
)

PAGE = {"url": "https://news.example/ferry", "title": "The ferry"}
SERVED = Provenance(response_id="reply-1", model="served-model", citations=(Citation(**PAGE),))


@pytest.fixture(scope="module")
def running():
    with serve(str.upper) as server:
        yield server


@pytest.fixture
def server(running):
    running.faults, running.stream = None, False
    return running


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("path", ["", "/responses"])
def test_an_endpoint_reports_the_id_and_model_that_were_served(server, path, stream):
    server.stream = stream
    [reply] = complete(OpenAIEndpoint(server.openai_url + path, "asked-for"), ["q"])
    assert reply.provenance == Provenance(response_id="reply-1", model="served-model")


@pytest.mark.parametrize(
    "citing",
    [
        {"search_results": [{**PAGE, "snippet": "Source text."}]},
        {"message": {"annotations": [{"type": "url_citation", "url_citation": PAGE}]}},
        {"message": {"context": {"citations": [{**PAGE, "content": "Source text."}]}}},
        {"sources": [{"document": ["Source text."], "metadata": [PAGE, PAGE]}]},
    ],
)
def test_citations_are_found_wherever_they_are_nested(server, citing):
    body = {"id": "reply-1", "model": "served-model", "answer": "Yes.", **citing}
    server.faults = lambda *_: JSONResponse(body, headers={"X-Request-Id": "req-7"})
    [reply] = complete(JsonEndpoint(server.json_url, server.TEMPLATE, "answer"), ["q"])
    assert reply.text == "Yes."
    assert reply.provenance == SERVED.model_copy(update={"request_id": "req-7"})


def test_provenance_is_bounded_and_holds_no_credential(server, monkeypatch):
    monkeypatch.setenv("WARD_API_KEY", "hush-hush-hush")
    links = ["https://me:hush@files.example/a?X-Amz-Signature=hush", "https://news.example/?p=7"]
    links += [f"https://news.example/{number}" for number in range(900)]
    body = {"id": "hush-hush-hush", "model": "m\x1b" * 9999, "citations": links}
    server.faults = lambda *_: JSONResponse({**body, "choices": [{"message": {"content": "A"}}]})
    [reply] = complete(OpenAIEndpoint(server.url, "m"), ["q"])
    urls = [citation.url for citation in reply.provenance.citations]
    assert urls[:2] == ["https://files.example/a", "https://news.example/?p=7"]
    assert len(urls) == 50 and len(reply.provenance.model) <= 500
    assert "hush" not in reply.model_dump_json() and reply.provenance.model.isprintable()


def test_each_question_keeps_only_its_own_last_attempt():
    seen = []

    def answer(question):
        seen.append(question)
        note_provenance(response_id=f"{question}{seen.count(question)}")
        return 1 / (seen.count(question) - 1) and question

    replies = complete(answer, list("abcd"), limits=Limits(concurrency=4, backoff=0))
    assert [reply.provenance.response_id for reply in replies] == ["a2", "b2", "c2", "d2"]


def test_a_reply_without_provenance_is_stored_as_version_1_stored_it():
    [reply] = complete(str.upper, ["q"])
    stored = json.loads(reply.model_dump_json())
    assert set(stored) == {"status", "text", "error", "asked_at", "answered_at", "attempts"}
    full = reply.model_copy(update={"provenance": SERVED})
    assert Reply.model_validate_json(full.model_dump_json()) == full


def test_a_langchain_chain_keeps_what_its_parser_drops(server):
    from langchain_core.documents import Document
    from langchain_core.output_parsers import StrOutputParser
    from langchain_core.runnables import RunnableParallel
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(base_url=server.openai_url, api_key="unused", model="asked-for")
    found = Document("Source text.", metadata={"source": PAGE["url"], "title": PAGE["title"]})
    chain = RunnableParallel(answer=model | StrOutputParser(), context=lambda _: [found])
    [reply] = complete(chain, ["q"])
    assert (reply.text, reply.provenance) == ("Q", SERVED)


@pytest.mark.parametrize("streaming", [False, True])
def test_a_llamaindex_engine_keeps_what_its_synthesizer_drops(server, streaming):
    from llama_index.core import Document, MockEmbedding, VectorStoreIndex
    from llama_index.llms.openai_like import OpenAILike

    server.stream = streaming
    model = OpenAILike(api_base=server.openai_url, api_key="unused", model="m", is_chat_model=True)
    found = Document(text="Source text.", metadata=PAGE)
    index = VectorStoreIndex.from_documents([found], embed_model=MockEmbedding(embed_dim=4))
    [reply] = complete(index.as_query_engine(llm=model, streaming=streaming), ["q"])
    assert reply.provenance == SERVED
