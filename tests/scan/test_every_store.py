import pytest

from support.indexes import KINDS, chunks_of, write_index
from support.scan_text import distractors, marked, marked_by_default, notice_of
from ward_plugins import Scheme, scan_index
from ward_plugins.scan.stores import Chunk

OWNERS = [notice_of("acme", [Scheme()]), notice_of("bolt"), notice_of("idle")]


@pytest.mark.parametrize("kind", KINDS)
def test_every_store_gives_the_findings_of_the_intact_documents(kind, tmp_path):
    # Paragraphs of 200 words make both frameworks' splitters cut inside them.
    documents = {
        "a.txt": marked_by_default(1, "acme", paragraphs=4, sentences=14),
        **{f"{name}.txt": text for name, text in distractors(4).items()},
        "b.txt": marked(2, "bolt"),
    }
    intact = scan_index([Chunk(name, text, name) for name, text in documents.items()], OWNERS)
    report = scan_index(write_index(kind, documents, tmp_path), OWNERS)

    def essence(findings):
        return [(f.owner, f.source, f.windows, f.green, f.log10_p) for f in findings]

    assert [f.source for f in intact.findings] == ["a.txt", "b.txt"]
    assert essence(report.findings) == essence(intact.findings)
    stored = chunks_of(kind, documents)
    assert (report.chunks_scanned, report.complete) == (len(stored), True)
    assert set(report.chunk_ids()) == {id for id, _, name in stored if name in ("a.txt", "b.txt")}
