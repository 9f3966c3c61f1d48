import asyncio

import pytest
from llama_index.core import Document, MockEmbedding, Settings, VectorStoreIndex
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent, ReActAgent
from llama_index.core.base.llms.types import TextBlock, ThinkingBlock
from llama_index.core.llms import ChatMessage, CompletionResponse, CustomLLM, LLMMetadata, MockLLM
from llama_index.core.llms.mock import MockFunctionCallingLLM
from llama_index.core.query_engine import CustomQueryEngine
from llama_index.core.tools import RetrieverTool
from pydantic import BaseModel

from ward_plugins.connect import Limits, as_target, complete
from ward_plugins.errors import WardError

QUESTIONS = ["Who keeps the lighthouse?", "When was the pier built?"]
ANSWER = "The model's own words."


class Model(CustomLLM):
    says: str = f"<think>Hm.</think>{ANSWER}"
    prompts: list = []  # noqa: RUF012

    @property
    def metadata(self):
        return LLMMetadata()

    def complete(self, prompt, formatted=False, **_):
        self.prompts.append(prompt)
        return CompletionResponse(text=self.says)

    def stream_complete(self, prompt, formatted=False, **_):
        self.prompts.append(prompt)
        for end, character in enumerate(self.says, 1):
            yield CompletionResponse(text=self.says[:end], delta=character)


def index(texts=("Retrieved text.",)):
    documents = [Document(text=text) for text in texts]
    return VectorStoreIndex.from_documents(documents, embed_model=MockEmbedding(embed_dim=4))


def search(direct=False):
    tool = RetrieverTool.from_defaults(index().as_retriever(), name="search")
    tool.metadata.return_direct = direct
    return tool


def check(target, prompts):
    replies = complete(target, QUESTIONS, limits=Limits(attempts=1))
    assert [(reply.text, reply.error) for reply in replies] == [(ANSWER, None)] * 2
    assert any(QUESTIONS[1] in prompt for prompt in prompts)
    assert not any(QUESTIONS[0] in prompt and QUESTIONS[1] in prompt for prompt in prompts)


@pytest.mark.parametrize("method", [None, "query", "aquery"])
@pytest.mark.parametrize(
    "options", [{}, {"streaming": True}, {"response_mode": "accumulate"}], ids=str
)
def test_query_engines(options, method):
    model = Model()
    engine = index().as_query_engine(llm=model, **options)
    check(getattr(engine, method) if method else engine, model.prompts)


@pytest.mark.parametrize("method", [None, "achat", "stream_chat", "astream_chat"])
@pytest.mark.parametrize("mode", ["context", "condense_question", "condense_plus_context"])
def test_chat_engines_start_afresh(mode, method):
    model = Model()
    engine = index().as_chat_engine(chat_mode=mode, llm=model)
    target = as_target(getattr(engine, method) if method else engine)
    assert target.stateful
    check(target, model.prompts)


def test_a_live_conversation_is_not_lost_silently():
    engine = index().as_chat_engine(chat_mode="context", llm=Model())
    engine.chat("Hello")
    with pytest.warns(UserWarning, match="conversation"):
        complete(engine, QUESTIONS)


@pytest.mark.parametrize("method", [None, "complete", "achat", "stream_chat", "astream_complete"])
def test_bare_llms(method):
    model = Model()
    check(getattr(model, method) if method else model, model.prompts)


@pytest.mark.parametrize(
    "call",
    [
        lambda m, q: index().as_query_engine(llm=m).query(q),
        lambda m, q: index().as_query_engine(llm=m, streaming=True).aquery(q),
        lambda m, q: m.stream_complete(q),
    ],
)
def test_a_function_may_return_a_llamaindex_result(call):
    model = Model()
    check(lambda question: call(model, question), model.prompts)


@pytest.mark.parametrize("several", [False, True])
def test_function_agents(several):
    prompts = []

    def respond(messages, **_):
        prompts.append(" ".join(message.content or "" for message in messages))
        blocks = [ThinkingBlock(content="Private."), TextBlock(text=ANSWER)]
        return ChatMessage(role="assistant", blocks=blocks)

    llm = MockFunctionCallingLLM(response_generator=respond)
    agent = FunctionAgent(llm=llm, tools=[search()], streaming=False)
    check(AgentWorkflow([agent]) if several else agent, prompts)


def test_react_agents():
    model = Model(says=f"Thought: I know this.\nAnswer: {ANSWER}")
    check(ReActAgent(llm=model, tools=[search()]), model.prompts)


def test_an_agent_that_hangs_times_out():
    class Hanging(Model):
        async def achat(self, *_, **__):
            await asyncio.Event().wait()

    agent = ReActAgent(llm=Hanging(), streaming=False)
    [reply] = complete(agent, ["Well?"], limits=Limits(timeout=0.3, attempts=1))
    assert reply.error == "no answer within 0.3 s"


def test_structured_output_needs_its_field_named():
    class Report(BaseModel):
        summary: str
        quote: str

    model = Model(says=Report(summary=ANSWER, quote="Retrieved text.").model_dump_json())
    engine = index().as_query_engine(llm=model, output_cls=Report)
    with pytest.raises(WardError, match=r"summary, quote.*output_key="):
        complete(engine, QUESTIONS)
    check(as_target(engine, output_key="summary"), model.prompts)


def test_an_async_only_engine():
    class Engine(CustomQueryEngine):
        def custom_query(self, question):
            raise NotImplementedError

        async def acustom_query(self, question):
            return ANSWER

    assert complete(Engine(), ["Well?"])[0].text == ANSWER


@pytest.mark.parametrize("streaming", [False, True])
def test_empty_responses_are_not_answers(streaming):
    for engine in (
        index([]).as_query_engine(llm=Model(), streaming=streaming),
        index().as_query_engine(llm=Model(says=""), streaming=streaming),
    ):
        [reply] = complete(engine, ["Well?"])
        assert (reply.status, reply.text) == ("refused", "")


@pytest.mark.parametrize(
    "build",
    [
        index,
        lambda: index().as_retriever(),
        lambda: index().as_query_engine(llm=Model(), response_mode="context_only"),
        lambda: index().as_query_engine(llm=Model(), response_mode="no_text"),
        lambda: index().as_query_engine(llm=MockLLM()),
        lambda: index().as_chat_engine(chat_mode="context", llm=MockLLM()),
        lambda: index().as_chat_engine("condense_question", Model(), response_mode="context_only"),
        lambda: ReActAgent(llm=Model(), tools=[search(direct=True)]),
        lambda: AgentWorkflow([ReActAgent(llm=Model(), tools=[search(direct=True)])]),
    ],
)
def test_shapes_that_return_source_text_are_refused_up_front(build, monkeypatch):
    monkeypatch.setattr(Settings, "_llm", Model())  # These modes ignore the LLM that is passed.
    with pytest.raises(WardError, match="no answer of its own"):
        as_target(build())


def test_the_name_says_what_the_engine_is_made_of():
    name = as_target(index().as_query_engine(llm=Model())).name
    assert name == "RetrieverQueryEngine(Model, VectorIndexRetriever)"
