"""A small but real RAG system in LangChain, on local models that run on a CPU."""

import warnings
from functools import cache
from pathlib import Path

import torch
import transformers
from langchain_core.documents import Document
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import Runnable, RunnableLambda, RunnablePassthrough
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_huggingface import HuggingFaceEmbeddings
from langchain_text_splitters import RecursiveCharacterTextSplitter
from markdown_it import MarkdownIt

with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
    from langchain_community.document_loaders.html_bs import BSHTMLLoader

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

CHAT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

PROMPT = PromptTemplate.from_template(
    "{context}\n\nUsing the text above, answer this in detail.\nQuestion: {question}"
)


def load(folder: str) -> list[Document]:
    return [
        Document(path.read_text(encoding="utf-8"), metadata={"source": f"{folder}/{path.name}"})
        for path in sorted((Path(__file__).parent / folder).glob("*.md"))
    ]


def publish(documents: list[Document], folder: Path) -> None:
    folder.mkdir()
    for document in documents:
        page = folder / f"{Path(document.metadata['source']).stem}.html"
        page.write_text(MarkdownIt().render(document.page_content), encoding="utf-8")


def crawl(folder: Path) -> list[Document]:
    loaders = (
        BSHTMLLoader(page, "utf-8", {"features": "html.parser"})
        for page in sorted(folder.iterdir())
    )
    return [document for loader in loaders for document in loader.load()]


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
        | RunnableLambda(lambda prompt: generate(prompt.to_string()))
    )


def generate(prompt: str) -> str:
    chat = [{"role": "user", "content": prompt}]
    (output,) = _generator()(chat, max_new_tokens=110, do_sample=False)
    return output["generated_text"][-1]["content"]


@cache
def _generator():
    return transformers.pipeline("text-generation", CHAT_MODEL, dtype=torch.float32)
