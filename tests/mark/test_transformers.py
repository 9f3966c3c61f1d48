import asyncio
import copy
import pickle

import pytest
from langchain_core.documents import BaseDocumentTransformer
from langchain_core.documents import Document as LangChainDocument
from llama_index.core import Document
from llama_index.core.ingestion import IngestionCache, IngestionPipeline
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.schema import TextNode, TransformComponent

import langchain_ward
import llama_index_ward
from support.prose import BrokenProposer, SynonymProposer, article, paragraph
from ward_plugins import EditMarker, new_key
from ward_plugins.documents import Scope
from ward_plugins.mark.style import HouseStyle

MARKER = EditMarker(SynonymProposer())


def test_langchain_returns_marked_copies(key, mark):
    metadata = {"source": "a.md", "tags": ["x"]}
    documents = [LangChainDocument(article(1), id="one", metadata=metadata)]
    before = copy.deepcopy(documents)
    transformer = langchain_ward.WatermarkTransformer(key="acme", marker=MARKER)
    assert isinstance(transformer, BaseDocumentTransformer)

    (marked,) = transformer.transform_documents(documents)
    assert (marked.id, marked.metadata) == ("one", metadata)
    assert marked.page_content == mark(article(1)) != article(1)
    marked.metadata["tags"].append("y")
    assert documents == before

    idle = langchain_ward.WatermarkTransformer(marker=EditMarker(BrokenProposer()))
    again = asyncio.run(idle.atransform_documents([*documents, marked]))
    assert [each.page_content for each in again] == [marked.page_content] * 2
    assert idle.transform_documents([]) == []


def test_llamaindex_returns_marked_copies(key, mark):
    nodes = [
        Document(text=article(1), id_="one", metadata={"file_name": "a.md"}, embedding=[1.0]),
        TextNode(text=article(2), id_="two", start_char_idx=0, end_char_idx=9),
    ]
    before = copy.deepcopy(nodes)
    transformer = llama_index_ward.WatermarkTransformer(key="acme", marker=MARKER)
    assert isinstance(transformer, TransformComponent)

    one, two = transformer(nodes, insert_batch_size=3)
    assert nodes == before
    assert (one.id_, one.metadata, one.embedding) == ("one", {"file_name": "a.md"}, None)
    assert (one.text, two.text) == (mark(article(1)), mark(article(2)))
    assert one.text != article(1)
    assert two.end_char_idx is None
    assert [node.text for node in asyncio.run(transformer.acall([one, nodes[1]]))] == [
        one.text,
        two.text,
    ]
    assert transformer([]) == []


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("a.md", "---\ntitle: big\n---\n\n{}\n\n    big code starts quickly here, as ever\n"),
        ("a.html", "<body><p>{}</p><code>big starts quickly and crucial too</code></body>"),
        ("https://example.org/a.html", "A title\n\n{}\n"),
        ("a.txt", "    {}\n"),
    ],
)
def test_both_keep_structure(key, mark, name, template):
    given, expected = template.format(paragraph(1, 120)), template.format(mark(paragraph(1, 120)))
    chain = langchain_ward.WatermarkTransformer(marker=MARKER)
    (marked,) = chain.transform_documents([LangChainDocument(given, metadata={"source": name})])
    pipeline = llama_index_ward.WatermarkTransformer(marker=MARKER)
    (node,) = pipeline([Document(text=given, metadata={"file_path": name})])
    assert marked.page_content == node.text == expected != given


def test_two_keys_can_share_a_cache_that_holds_no_secret(key, tmp_path):
    keys, cache, outputs = [key, new_key("other")], IngestionCache(), []
    for each in keys:
        transformer = llama_index_ward.WatermarkTransformer(each.name, marker=MARKER)
        pipeline = IngestionPipeline(transformations=[transformer, SentenceSplitter()], cache=cache)
        outputs.append([node.text for node in pipeline.run(documents=[Document(text=article(1))])])
        cache.persist(str(tmp_path / "cache.json"))
        shown = f"{transformer!r} {transformer.to_json()} {(tmp_path / 'cache.json').read_text()}"
        assert each.secret.hex() not in shown
        assert repr(each.secret) not in shown
    assert outputs[0] != outputs[1]


def test_settings_are_part_of_the_cache_key(key):
    variants = [{}, {"protect": ["big"]}, {"format": "text"}, {"marker": EditMarker(delta=2)}]
    keys = {llama_index_ward.WatermarkTransformer(**each).to_json() for each in variants}
    assert len(keys) == len(variants)


def test_workers_keep_the_key(key):
    new_key("other")
    transformer = llama_index_ward.WatermarkTransformer("other", marker=MARKER)
    assert pickle.loads(pickle.dumps(transformer)).settings == transformer.settings
    documents = [Document(text=article(seed, 2)) for seed in range(2)]
    nodes = IngestionPipeline(transformations=[transformer]).run(documents=documents, num_workers=2)
    idle = llama_index_ward.WatermarkTransformer("other", marker=EditMarker(BrokenProposer()))
    assert [node.text for node in nodes] == [node.text for node in idle(documents)]


def test_both_take_a_scope_and_a_style(key, mark):
    page = f"<main><p>{paragraph(1)}<p class=own>{paragraph(2)}<p class=comment>{paragraph(3)}</p>"
    texts = {"a.html": page, "/site/legal/b.md": article(4), "c.md": f"---\nward: no\n---\n{page}"}
    expected = list((texts | {"a.html": page.replace(paragraph(1), mark(paragraph(1)))}).values())
    scope = Scope(skip=".own", exclude="legal")
    for style, wanted in [(None, expected), (HouseStyle("synonyms"), list(texts.values()))]:
        settings = {"marker": MARKER, "scope": scope, "style": style}
        marked = langchain_ward.WatermarkTransformer(**settings).transform_documents(
            [LangChainDocument(text, metadata={"source": name}) for name, text in texts.items()]
        )
        nodes = llama_index_ward.WatermarkTransformer(**settings)(
            [Document(text=text, metadata={"file_path": name}) for name, text in texts.items()]
        )
        assert [each.page_content for each in marked] == [node.text for node in nodes] == wanted
    assert expected[0] != page
