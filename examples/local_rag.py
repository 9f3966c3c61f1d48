"""A small but real RAG system in LangChain, on local models that run on a CPU."""

import asyncio
from functools import cache
from pathlib import Path

import torch
from langchain_core.documents import Document
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import Runnable, RunnableLambda, RunnablePassthrough
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_huggingface import HuggingFaceEmbeddings
from langchain_text_splitters import RecursiveCharacterTextSplitter
from transformers import pipeline

CHAT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
BATCH = 8

PROMPT = PromptTemplate.from_template(
    "{context}\n\nUsing the text above, answer this in detail.\nQuestion: {question}"
)


def load(folder: str) -> list[Document]:
    return [
        Document(path.read_text(encoding="utf-8"), metadata={"source": f"{folder}/{path.name}"})
        for path in sorted((Path(__file__).parent / folder).glob("*.md"))
    ]


def build_index(documents: list[Document]) -> InMemoryVectorStore:
    splitter = RecursiveCharacterTextSplitter(chunk_size=700, chunk_overlap=100)
    embeddings = HuggingFaceEmbeddings(model_name=EMBEDDING_MODEL)
    return InMemoryVectorStore.from_documents(splitter.split_documents(documents), embeddings)


def build_chain(index: InMemoryVectorStore) -> Runnable[str, str]:
    def join(chunks: list[Document]) -> str:
        return "\n\n".join(chunk.page_content for chunk in chunks)

    return (
        {
            "context": index.as_retriever(search_kwargs={"k": 2}) | join,
            "question": RunnablePassthrough(),
        }
        | PROMPT
        | RunnableLambda(BatchedModel().answer)
    )


class BatchedModel:
    """Generates together the prompts that arrive together, as a model server would."""

    def __init__(self) -> None:
        self._open_batch: tuple[list[str], asyncio.Task[list[str]]] | None = None
        self._busy = asyncio.Lock()

    async def answer(self, prompt) -> str:
        if self._open_batch is None:
            prompts: list[str] = []
            self._open_batch = prompts, asyncio.create_task(self._run(prompts))
        prompts, answers = self._open_batch
        place = len(prompts)
        prompts.append(prompt.to_string())
        return (await asyncio.shield(answers))[place]

    async def _run(self, prompts: list[str]) -> list[str]:
        async with self._busy:
            await asyncio.sleep(1)  # Time for the others' retrieval.
            self._open_batch = None
            return await asyncio.to_thread(generate, prompts)


def generate(prompts: list[str]) -> list[str]:
    chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
    outputs = _generator()(chats, batch_size=BATCH, max_new_tokens=110, do_sample=False)
    return [output[0]["generated_text"][-1]["content"] for output in outputs]


@cache
def _generator():
    generator = pipeline("text-generation", CHAT_MODEL, dtype=torch.float32)
    generator.tokenizer.padding_side = "left"
    return generator
