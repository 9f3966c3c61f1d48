"""The examples and the README's program, with real marking, embeddings and retrieval.

Only the answering model is replaced, by one that repeats its prompt. `make demo` runs the real one.
"""

import importlib
import re
import runpy
from pathlib import Path

import pytest
from llama_index.core.llms import CompletionResponse, CustomLLM, LLMMetadata

from ward_plugins import Watermarker, new_key, verify_evidence

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"

pytestmark = pytest.mark.models


class Parrot(CustomLLM):
    @property
    def metadata(self):
        return LLMMetadata()

    def complete(self, prompt, **_):
        return CompletionResponse(text=prompt)

    def stream_complete(self, prompt, **_):
        yield self.complete(prompt)


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    """One ledger, so that the articles are marked once."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WARD_HOME", str(path := tmp_path_factory.mktemp("examples")))
        new_key("acme")
    return path


@pytest.fixture
def local_rag(home, shared_home, monkeypatch):
    monkeypatch.setenv("WARD_HOME", str(shared_home))
    monkeypatch.syspath_prepend(EXAMPLES)
    module = importlib.import_module("local_rag")
    monkeypatch.setattr(module, "generate", str)
    monkeypatch.setattr("llama_index.llms.huggingface.HuggingFaceLLM", lambda **_: Parrot())
    return module


def test_the_readmes_program(local_rag, capsys):
    docs, published = local_rag.load("articles"), local_rag.load("articles")
    for document in published:
        document.page_content = Watermarker().mark([document.page_content])[0].text
    chain = local_rag.build_chain(local_rag.build_index(published))
    (program,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)
    exec(program, {"docs": docs, "chain": chain})
    assert capsys.readouterr().out.startswith("found ")


@pytest.mark.parametrize("name", ["with_langchain.py", "with_llamaindex.py"])
def test_each_frameworks_example(name, local_rag, capsys):
    names = runpy.run_path(str(EXAMPLES / name))
    assert names["report"].verdict == "found"
    assert len(names["kept"]) < len(names["crawled"])
    assert "articles/" in capsys.readouterr().out


def test_the_demo(local_rag, home, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("WARD_HOME", str(home))
    assert runpy.run_path(str(EXAMPLES / "demo.py"))["main"](tmp_path), capsys.readouterr().out
    after = verify_evidence(tmp_path / "after").report
    assert [outcome.test.kind for outcome in after.tests] == ["canary", "echo"]
    assert verify_evidence(tmp_path / "before").report.verdict == "found"
