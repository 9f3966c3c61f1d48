import warnings
from operator import itemgetter
from typing import TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_classic.chains import (
    ConversationalRetrievalChain,
    LLMChain,
    RetrievalQA,
    RetrievalQAWithSourcesChain,
    create_retrieval_chain,
)
from langchain_classic.chains.combine_documents import create_stuff_documents_chain
from langchain_classic.memory import ConversationBufferMemory
from langchain_core.chat_history import InMemoryChatMessageHistory
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.language_models import BaseChatModel, FakeListLLM
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder
from langchain_core.runnables import RunnableLambda, RunnableParallel, RunnablePassthrough
from langchain_core.runnables.history import RunnableWithMessageHistory
from langchain_core.tools import create_retriever_tool
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from pydantic import BaseModel

from support.server import serve
from ward_plugins.connect import Limits, as_target, complete
from ward_plugins.errors import WardError

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

QUESTIONS = ["Who keeps the lighthouse?", "When was the pier built?"]
ANSWER = "The model's own words."
STORE = InMemoryVectorStore.from_documents(
    [Document("Retrieved text.", metadata={"source": "a"})], DeterministicFakeEmbedding(size=4)
)
RETRIEVER = STORE.as_retriever()
PROMPT = ChatPromptTemplate.from_template("{context}\n{question}")
CHAT_PROMPT = ChatPromptTemplate(
    [("system", "{context}"), MessagesPlaceholder("chat_history"), ("human", "{input}")]
)


class Model(BaseChatModel):
    """Searches once if it has tools, then answers with reasoning attached."""

    prompts: list = []  # noqa: RUF012
    tools: list = []  # noqa: RUF012
    _llm_type = "scripted"

    def bind_tools(self, tools, **_):
        self.tools = [tool.name for tool in tools]
        return self

    def _generate(self, messages, *_, **__):
        self.prompts.append("\n".join(message.text for message in messages))
        thought = {"type": "reasoning", "reasoning": "Private."}
        message = AIMessage([thought, {"type": "text", "text": f"<think>Hm.</think>{ANSWER}"}])
        if self.tools and not isinstance(messages[-1], ToolMessage):
            message = AIMessage("", tool_calls=[call("search", query="x")])
        elif "Report" in self.tools:
            message = AIMessage("", tool_calls=[call("Report", answer=ANSWER, quote="Retrieved")])
        return ChatResult(generations=[ChatGeneration(message=message)])


class Report(BaseModel):
    answer: str
    quote: str


class State(TypedDict):
    question: str
    context: list
    answer: str


def call(name, **args):
    return {"name": name, "args": args, "id": name}


def search(direct=False):
    tool = create_retriever_tool(RETRIEVER, "search", "Search.")
    tool.return_direct = direct
    return tool


def lcel(model):
    return {"context": RETRIEVER, "question": RunnablePassthrough()} | PROMPT | model


def retrieval_chain(model):
    return create_retrieval_chain(RETRIEVER, create_stuff_documents_chain(model, CHAT_PROMPT))


def with_history(model, factory):
    return RunnableWithMessageHistory(
        retrieval_chain(model),
        factory,
        input_messages_key="input",
        history_messages_key="chat_history",
        output_messages_key="answer",
    )


def per_session(model):
    sessions = {}
    return with_history(model, lambda id: sessions.setdefault(id, InMemoryChatMessageHistory()))


def one_session(model):
    history = InMemoryChatMessageHistory()
    return with_history(model, lambda id: history)


def with_memory(model):
    memory = ConversationBufferMemory(memory_key="chat_history", return_messages=True)
    return ConversationalRetrievalChain.from_llm(model, RETRIEVER, memory=memory)


def executor(model, direct=False):
    prompt = ChatPromptTemplate([("human", "{input}"), MessagesPlaceholder("agent_scratchpad")])
    tools = [search(direct)]
    agent = create_tool_calling_agent(model, tools, prompt)
    return AgentExecutor(agent=agent, tools=tools, return_intermediate_steps=True)


def graph(model, asynchronous=False):
    def write(state):
        return {"context": RETRIEVER.invoke("x"), "answer": model.invoke(state["question"])}

    async def awrite(state):
        return write(state)

    builder = StateGraph(State).add_node("write", awrite if asynchronous else write)
    return builder.add_edge(START, "write").compile()


def async_only(model):
    async def step(question):
        return question

    return RunnableLambda(step) | model


def wrapped(function):
    return lambda model: lambda question: function(model, question)


SHAPES = {
    "chat model": lambda m: m,
    "retriever first": lcel,
    "parsed": lambda m: lcel(m) | StrOutputParser(),
    "retry and fallbacks": lambda m: retrieval_chain(m).with_retry().with_fallbacks([lcel(m)]),
    "itemgetter": lambda m: (
        {"context": itemgetter("question") | RETRIEVER, "question": itemgetter("question")}
        | PROMPT
        | m
    ),
    "assign": lambda m: (
        RunnablePassthrough.assign(context=lambda x: RETRIEVER.invoke(x["question"])) | PROMPT | m
    ),
    "root placeholder": lambda m: (
        RunnableParallel(context=lambda q: "text", question=RunnablePassthrough()) | PROMPT | m
    ),
    "parallel": lambda m: RunnableParallel(
        context=RETRIEVER, question=RunnablePassthrough()
    ).assign(answer=PROMPT | m),
    "create_retrieval_chain": retrieval_chain,
    "RetrievalQA": lambda m: RetrievalQA.from_chain_type(
        m, retriever=RETRIEVER, return_source_documents=True
    ),
    "with sources": lambda m: RetrievalQAWithSourcesChain.from_chain_type(
        m, retriever=RETRIEVER, return_source_documents=True
    ),
    "conversational": lambda m: ConversationalRetrievalChain.from_llm(
        m, RETRIEVER, return_source_documents=True, return_generated_question=True
    ),
    "LLMChain": lambda m: LLMChain(llm=m, prompt=ChatPromptTemplate.from_template("{topic}")),
    "memory": with_memory,
    "history": per_session,
    "one history for all": one_session,
    "AgentExecutor": executor,
    "create_agent": lambda m: create_agent(m, [search()]),
    "checkpointed": lambda m: create_agent(m, [search()], checkpointer=InMemorySaver()),
    "bound thread": lambda m: create_agent(m, [search()], checkpointer=InMemorySaver()).with_config(
        configurable={"thread_id": "live"}
    ),
    "response_format": lambda m: create_agent(m, [search()], response_format=ToolStrategy(Report)),
    "StateGraph": graph,
    "async StateGraph": lambda m: graph(m, asynchronous=True),
    "async only": async_only,
}
WRAPPED = {
    "invoke": lambda m, q: lcel(m).invoke(q),
    "stream": lambda m, q: retrieval_chain(m).stream({"input": q, "chat_history": []}),
    "astream": lambda m, q: lcel(m).astream(q),
    "GraphOutput": lambda m, q: graph(m).invoke({"question": q}, version="v2"),
}


def check(target, model):
    replies = complete(target, QUESTIONS, limits=Limits(attempts=1))
    assert [(reply.text, reply.error) for reply in replies] == [(ANSWER, None)] * 2
    assert QUESTIONS[0] in model.prompts[0]
    assert QUESTIONS[1] in model.prompts[-1]
    assert QUESTIONS[0] not in model.prompts[-1] and ANSWER not in model.prompts[-1]
    assert not any("{'" + key in p for p in model.prompts for key in ("input", "question", "root"))


@pytest.mark.parametrize("method", [None, "ainvoke", "stream", "astream"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_only_the_answer_to_a_fresh_question(shape, method):
    model = Model()
    chain = SHAPES[shape](model)
    check(getattr(chain, method) if method else chain, model)


@pytest.mark.parametrize("shape", WRAPPED)
def test_a_function_may_return_a_langchain_result(shape):
    model = Model()
    check(wrapped(WRAPPED[shape])(model), model)


def test_a_completion_model():
    assert complete(FakeListLLM(responses=["Yes."]), ["Well?"])[0].text == "Yes."


@pytest.mark.parametrize(
    "build",
    [
        lambda: RETRIEVER,
        lambda: RETRIEVER.invoke,
        lambda: STORE,
        lambda: RunnablePassthrough() | RETRIEVER.with_config(tags=["x"]),
        lambda: {"context": RETRIEVER, "question": RunnablePassthrough()} | PROMPT,
        lambda: create_agent(Model(), [search(direct=True)]),
        lambda: executor(Model(), direct=True),
    ],
)
def test_shapes_that_return_source_text_are_refused_up_front(build):
    with pytest.raises(WardError, match="no answer of its own"):
        as_target(build())


def test_hidden_source_text_is_never_returned():
    with pytest.raises(WardError, match="retriever"):
        complete(lambda q: RETRIEVER.invoke(q), QUESTIONS)
    agent = create_agent(Model(), [search(direct=True)])
    [reply] = complete(lambda q: agent.invoke({"messages": [("user", q)]}), ["Well?"])
    assert (reply.status, reply.text) == ("refused", "")
    with pytest.raises(WardError, match="holds sources"):
        as_target(retrieval_chain(Model()), output_key="context")


def test_an_agent_that_gives_up_has_not_answered():
    agent = executor(Model())
    agent.max_iterations = 1
    assert complete(agent, ["Well?"])[0].status == "refused"


def test_unclear_keys_name_the_override_and_nothing_is_tried():
    class Odd(TypedDict):
        ask: str
        said: str

    model = Model()
    builder = StateGraph(Odd).add_node("n", lambda state: {"said": model.invoke(state["ask"])})
    odd = builder.add_edge(START, "n").compile()
    for unclear in (odd, PROMPT | model):
        with pytest.raises(WardError, match="input_key="):
            as_target(unclear)
    assert not model.prompts
    check(as_target(odd, input_key="ask", output_key="said"), model)
    for output_key in (None, "typo"):
        with pytest.raises(WardError, match="output_key"):
            complete(as_target(odd, input_key="ask", output_key=output_key), QUESTIONS)


@pytest.mark.parametrize("shape", ["create_agent", "retriever first", "RetrievalQA"])
def test_a_wrong_input_key_is_refused_even_where_it_would_run(shape):
    with pytest.raises(WardError, match="input_key='input' does not fit"):
        as_target(SHAPES[shape](Model()), input_key="input")


def test_a_function_that_hides_its_keys_names_the_override():
    model = Model()
    inner = ChatPromptTemplate.from_template("{a}{b}").partial(b="") | model
    chain = RunnableLambda(lambda x: itemgetter("a")(x)) | inner
    with pytest.raises(WardError, match="input_key="):
        complete(chain, QUESTIONS)
    check(as_target(chain, input_key="a"), model)


def test_memory_means_serial_questions_and_a_warning_if_it_was_in_use():
    chain = with_memory(Model())
    assert as_target(RunnablePassthrough() | chain).stateful
    assert not as_target(per_session(Model())).stateful
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        complete(chain, QUESTIONS)
    with pytest.warns(UserWarning, match="conversation"):
        complete(chain, QUESTIONS)


def test_a_providers_rejection_stops_at_once_and_shows_no_key():
    with serve(str.upper, api_key="right") as server:
        key = "sk-wrong-0123456789"
        model = ChatOpenAI(model="m1", base_url=server.openai_url, api_key=key, max_retries=0)
        assert (
            as_target(lcel(model)).name == "RunnableSequence(ChatOpenAI m1, VectorStoreRetriever)"
        )
        with pytest.raises(WardError, match="401") as caught:
            complete(model, QUESTIONS)
    assert key not in str(caught.value) and caught.value.__context__ is None
    assert len(server.requests) == 1
