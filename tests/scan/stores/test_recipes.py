"""The code in docs/stores.md, run against the real stores."""

import pytest

from support.indexes import KINDS, chunks_of, write_index
from ward_plugins.scan.stores import open_index

RECIPES = {
    "LangChain in-memory dump": ["langchain-memory"],
    "LangChain FAISS": ["langchain-faiss"],
    "LlamaIndex persist folder": ["llamaindex-memory"],
    "LlamaIndex FAISS": ["llamaindex-faiss"],
    "LlamaIndex FAISS with an id map": ["llamaindex-faissmap"],
    "Chroma": ["langchain-chroma", "llamaindex-chroma"],
    "Qdrant": ["langchain-qdrant", "llamaindex-qdrant"],
    "LanceDB": ["langchain-lancedb", "llamaindex-lancedb"],
    "LangChain PGVector": ["langchain-pgvector"],
    "LangChain PGVectorStore": ["langchain-pgvectorstore"],
    "LlamaIndex pgvector": ["llamaindex-pgvector"],
    "JSONL": ["jsonl"],
    "Parquet": ["parquet"],
    "Text files": ["text"],
}


def test_every_recipe_on_the_page_is_run(page_code):
    assert set(page_code) == {*RECIPES, "Deleting chunks", "Adding a store"}


@pytest.mark.filterwarnings("ignore:optimize.cleanup_older_than")
@pytest.mark.parametrize("kind", KINDS)
def test_a_recipe_deletes_the_listed_chunks_and_no_others(
    kind, docs, page_code, tmp_path, monkeypatch
):
    (title,) = (title for title, kinds in RECIPES.items() if kind in kinds)
    location = write_index(kind, docs, tmp_path / "index")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DATABASE_URL", str(location))
    written = chunks_of(kind, docs)
    doomed = [chunk.id for chunk in open_index(location)][1::3]

    for ids in ([], doomed, doomed):
        (tmp_path / "ids.txt").write_text("".join(f"{each}\n" for each in ids), encoding="utf-8")
        exec(page_code["Deleting chunks"] + page_code[title], {})
        index = open_index(location)
        assert sorted(chunk[:3] for chunk in index) == sorted(c for c in written if c[0] not in ids)
        assert index.skipped == []  # no text is left behind in a docstore
