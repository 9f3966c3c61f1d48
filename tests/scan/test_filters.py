import asyncio
import copy
import json
import pickle

import pytest
from langchain_core.documents import BaseDocumentTransformer
from langchain_core.documents import Document as LangChainDocument
from langchain_text_splitters import RecursiveCharacterTextSplitter
from llama_index.core import Document as LlamaDocument
from llama_index.core.ingestion import IngestionCache, IngestionPipeline
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.schema import MetadataMode, TransformComponent
from scipy.stats import binom

import langchain_ward
import llama_index_ward
from support.scan_text import marked, marked_by_default, notice_of, plain, publish, words
from ward_plugins import WardError

STRANGER = notice_of("bolt", scope=["https://bolt.example"])


class LangChain:
    Filter, Base = langchain_ward.OptOutFilter, BaseDocumentTransformer

    def document(self, name, text, **metadata):
        return LangChainDocument(text, id=name, metadata={"name": name, **metadata})

    def run(self, step, documents):
        return step.transform_documents(documents)

    def split(self, texts):
        documents = [self.document(name, text, source=name) for name, text in texts.items()]
        return RecursiveCharacterTextSplitter(chunk_size=500).split_documents(documents)

    async def arun(self, step, documents):
        return await step.atransform_documents(documents)


class LlamaIndex:
    Filter, Base = llama_index_ward.OptOutFilter, TransformComponent

    def document(self, name, text, **metadata):
        return LlamaDocument(text=text, id_=name, metadata={"name": name, **metadata})

    def run(self, step, documents):
        return IngestionPipeline(transformations=[step]).run(documents=documents)

    def split(self, texts):
        documents = [self.document(name, text) for name, text in texts.items()]
        return SentenceSplitter(chunk_size=200, chunk_overlap=20)(documents)

    async def arun(self, step, documents):
        return await IngestionPipeline(transformations=[step]).arun(documents=documents)


@pytest.fixture(params=[LangChain(), LlamaIndex()], ids=["langchain", "llamaindex"])
def framework(request):
    return request.param


@pytest.fixture
def documents(framework, key):
    return [
        framework.document("clean", plain(0)),
        framework.document("own", marked_by_default(1, key)),
        framework.document("empty", ""),
        framework.document("stranger", marked(2, "bolt"), url="https://bolt.example/2"),
        framework.document("elsewhere", marked(3, "bolt"), url="https://rival.example/3"),
    ]


def statuses(documents):
    return {each.metadata["name"]: each.metadata.get("ward_status") for each in documents}


@pytest.mark.parametrize(
    ("action", "tagged"),
    [
        ("auto", {"stranger": "unverified"}),
        ("drop", {}),
        ("tag", {"own": "opted-out", "stranger": "unverified"}),
    ],
)
def test_what_is_dropped_and_what_is_tagged(framework, documents, action, tagged):
    step, before = framework.Filter(STRANGER, action=action), copy.deepcopy(documents)
    expected = {"clean": None, "empty": None, "elsewhere": "outside-scope", **tagged}
    assert isinstance(step, framework.Base)
    assert statuses(framework.run(step, documents)) == expected
    assert statuses(asyncio.run(framework.arun(step, documents))) == expected
    assert documents == before
    assert list(framework.run(step, [])) == []


def test_a_verdict_does_not_depend_on_the_batch(framework, documents):
    step = framework.Filter(STRANGER, action="tag")
    page = framework.document("page", "\n\n".join([plain(7, 90), marked(2, "bolt"), plain(8, 90)]))
    together = framework.run(step, [*documents, page])
    alone = [framework.run(step, [each])[0] for each in [*documents, page]]
    assert [each.metadata for each in together] == [each.metadata for each in alone]
    assert together[-1].metadata["ward_owner"] == "bolt"


def test_the_error_rate_is_per_document():
    documents = [LangChainDocument(plain(seed, 1)) for seed in range(1500)]
    step = langchain_ward.OptOutFilter([notice_of("acme"), STRANGER], alpha=0.05)
    tagged = sum("ward_owner" in each.metadata for each in step.transform_documents(documents))
    assert 1500 * 0.02 < tagged <= binom.isf(1e-3, 1500, 0.05)


def test_allowed_documents_pass_untouched(framework, documents, tmp_path):
    path = tmp_path / "allow.toml"
    path.write_text('[[allow]]\nowner="acme"\nsource="own"\nreason="Ours"\nexpires=2999-01-01')
    assert statuses(framework.run(framework.Filter(allow=path), documents))["own"] is None


def test_a_pickled_filter_keeps_its_owners_and_has_no_secret(framework, documents, key):
    step = framework.Filter(STRANGER, action="tag")
    data = pickle.dumps(step)
    assert key.secret not in data and key.secret.hex().encode() not in data
    after = framework.run(pickle.loads(data), documents)
    assert statuses(after) == statuses(framework.run(step, documents))


def test_bad_settings_and_notices_are_reported(framework, tmp_path):
    with pytest.raises(WardError, match="no owners"):
        framework.Filter()
    with pytest.raises(WardError, match="action must be"):
        framework.Filter(STRANGER, action="delete")
    with pytest.warns(UserWarning, match="incomplete"):
        framework.Filter([STRANGER, tmp_path / "absent.json"])


def test_llamaindex_filters_do_not_share_a_cache_entry():
    cache, documents = IngestionCache(), [LlamaDocument(text=marked(2, "bolt"))]

    def kept(*owners, **options):
        step = llama_index_ward.OptOutFilter(owners, **options)
        return IngestionPipeline(transformations=[step], cache=cache).run(documents=documents)

    assert len(kept(notice_of("acme"), action="drop")) == 1
    assert len(kept(STRANGER, action="drop")) == 0
    (node,) = kept(STRANGER)
    assert node.metadata["ward_owner"] == "bolt" and node.id_ == documents[0].id_
    assert "ward_" not in node.get_content(MetadataMode.LLM) + node.get_content(MetadataMode.EMBED)


def test_chunks_are_dropped_after_the_splitter_and_recorded(framework, tmp_path):
    owners = publish(tmp_path / "owners", "bolt", {"a": plain("a")})
    quoting = f"{plain(8, 2)} {words(plain('a'), 100, 150)} {plain(9, 2)}"
    chunks = framework.split({"copy": plain("a"), "review": quoting, "other": plain(1)})
    step = framework.Filter(owners, action="drop", record=tmp_path / "dropped.jsonl")
    kept = framework.run(step, chunks)
    assert kept == [each for each in chunks if each.metadata["name"] != "copy"]
    lines = [json.loads(line) for line in (tmp_path / "dropped.jsonl").read_text().splitlines()]
    assert len(lines) == len(chunks) - len(kept) > 5
    assert [each.chunk_ids for each in step.dropped] == [line["chunk_ids"] for line in lines]
    assert (lines[0]["source"], lines[0]["evidence"][0]["document"]) == ("copy", "a")
    with pytest.raises(WardError, match="not a filter's record"):
        framework.Filter(owners, record=owners / "bolt.json")


def test_a_catalogue_alone_drops_no_page_for_a_part_of_it(framework, tmp_path):
    licence = plain("licence", 2)
    owners = publish(tmp_path, "bolt", {"a": plain("a"), "licence": licence})
    documents = [
        framework.document("copy", plain("a")),
        framework.document("licensed", f"{plain(1)}\n\n{licence}"),
    ]
    step = framework.Filter(owners, action="drop")
    assert statuses(framework.run(step, documents)) == {"licensed": "partial"}
    tagged = framework.run(framework.Filter(owners), documents)[0].metadata
    assert (tagged["ward_status"], tagged["ward_evidence"]) == ("unverified", "copy")
    many = [framework.document(str(n), f"{n} {licence}") for n in range(20)]
    assert list(statuses(framework.run(step, many)).values()) == ["common"] * 20


def test_a_filter_follows_a_catalogue_that_is_updated(framework, tmp_path):
    step = framework.Filter(publish(tmp_path, "bolt", {"a": plain("a")}), action="drop")
    documents = [framework.document("new", plain("new"))]
    assert len(framework.run(step, documents)) == 1
    publish(tmp_path, "bolt", {"new": plain("new")})
    assert len(framework.run(pickle.loads(pickle.dumps(step)), documents)) == 0


def test_chunks_without_a_catalogue_get_a_warning(framework):
    documents = framework.split({"a": marked(2)})
    with pytest.warns(UserWarning, match="before the splitter"):
        framework.run(framework.Filter(STRANGER), documents)
