"""What the scan benchmarks share: FARAD cut by real splitters, and owners with fresh keys."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from benchmarks.harness.farad import AUTHORS, articles, load_groups
from ward_plugins import Notice, Scheme
from ward_plugins.owner.keys import Key
from ward_plugins.scan.stores import Chunk, open_index


def farad_texts(folder: str, groups: Iterable[int]) -> dict[str, str]:
    return {each.id: each.text for each in articles(load_groups(folder, groups), AUTHORS)}


def notice_for(key: Key, scheme: Scheme | None = None) -> Notice:
    return Notice(owner=key.name, schemes=[scheme or Scheme()], scan_keys=[key.scan_key.hex()])


def fresh_notices(count: int, scheme: Scheme | None = None) -> list[Notice]:
    return [notice_for(Key.generate(f"idle-{number}"), scheme) for number in range(count)]


def langchain_chunks(texts: Mapping[str, str], size: int = 1000, overlap: int = 200) -> list[Chunk]:
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    splitter = RecursiveCharacterTextSplitter(chunk_size=size, chunk_overlap=overlap)
    return [
        Chunk(f"{name}#{number}", piece, name)
        for name, text in texts.items()
        for number, piece in enumerate(splitter.split_text(text))
    ]


def llamaindex_chunks(texts: Mapping[str, str], size: int = 256, overlap: int = 20) -> list[Chunk]:
    from llama_index.core import Document
    from llama_index.core.node_parser import SentenceSplitter

    splitter = SentenceSplitter(
        chunk_size=size, chunk_overlap=overlap, id_func=lambda n, document: f"{document.id_}#{n}"
    )
    return list(open_index(splitter([Document(id_=name, text=t) for name, t in texts.items()])))


def write_jsonl(path: Path, chunks: Iterable[Chunk]) -> int:
    """Returns the bytes of text written."""
    size = 0
    with path.open("w", encoding="utf-8") as file:
        for chunk in chunks:
            print(
                json.dumps({"id": chunk.id, "text": chunk.text, "source": chunk.source}), file=file
            )
            size += len(chunk.text.encode())
    return size
