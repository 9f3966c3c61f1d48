"""Whatever `ward-mark` writes can be scanned."""

import csv
import io
from xml.sax.saxutils import escape

import pytest

from support.removals import contents, report_of
from support.scan_text import marked, notice_of, plain
from ward_plugins import WardError, open_index, scan_index
from ward_plugins.documents.formats import FILE_FORMATS
from ward_plugins.scan.removal import remove_chunks
from ward_plugins.scan.stores import Chunk

TABLE = 'id,text,source\na,"Café, ""one""\ntwo",s\nb,Three,\nc,Four,s\n'
CHUNKS = [Chunk("a", 'Café, "one"\ntwo', "s"), Chunk("b", "Three", "b"), Chunk("c", "Four", "s")]
CONTENT = 'xmlns:content="http://purl.org/rss/1.0/modules/content/"'
EXPORT = 'xmlns:wp="http://wordpress.org/export/1.2/"'


def as_html(text):
    return "".join(f"<p>{paragraph}</p>" for paragraph in text.split("\n\n"))


def write(path, format, text):
    if format == "docx":
        import docx

        document = docx.Document()
        for paragraph in text.split("\n\n"):
            document.add_paragraph(paragraph)
        document.save(path)
    elif format in ("feed", "wordpress"):
        item = "<item><wp:post_type>post</wp:post_type><content:encoded>{}</content:encoded></item>"
        items = "".join(item.format(escape(as_html(each))) for each in (plain(9), text))
        path.write_text(f"<rss {CONTENT} {EXPORT}><channel>{items}</channel></rss>")
    elif format == "csv":
        csv.writer(table := io.StringIO()).writerows([["text"], [plain(9)], [text]])
        path.write_text(table.getvalue())
    elif format == "jsonl":
        path.write_text('{"text": "%s"}' % text.replace("\n", "\\n"))  # noqa: UP031
    else:
        path.write_text(as_html(text) if format == "html" else text)


@pytest.mark.parametrize("format", FILE_FORMATS, ids=lambda format: format.name)
def test_a_mark_is_found_in_every_format_and_removed_or_refused(format, tmp_path):
    (tmp_path / "other.md").write_text(plain(8))
    write(tmp_path / f"a{format.suffixes[0]}", format.name, marked(2, "bolt"))
    report = scan_index(tmp_path, [notice_of("bolt")])
    assert (len(report.chunk_ids()), report.complete) == (1, True)
    if format.name in ("feed", "wordpress"):
        with pytest.raises(WardError, match="export it again"):
            remove_chunks(report, tmp_path)
        return
    remove_chunks(report, tmp_path, apply=True)
    after = scan_index(tmp_path, [notice_of("bolt")])
    assert (after.findings, after.chunks_scanned) == ([], report.chunks_scanned - 1)


@pytest.mark.parametrize("chosen", [slice(1), slice(2, 3), slice(None)])
@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (TABLE, None),
        ("\ufeff" + TABLE.replace("s\n", "s\r\n").rstrip(), None),
        ("Our articles\n\n" + TABLE.replace("id,text", "ID,Body").replace("\nb", "\n,,\nb"), None),
        (TABLE.replace(",", ";").replace("é;", "é,"), "cp1252"),
        (TABLE, "utf-16"),
    ],
)
def test_a_table_is_read_and_comes_back_byte_for_byte(content, encoding, chosen, tmp_path):
    (file := tmp_path / "c.csv").write_bytes(original := content.encode(encoding or "utf-8"))
    assert list(open_index(file, encoding=encoding)) == CHUNKS
    report = report_of(file, chosen, encoding=encoding)
    remove_chunks(report, file, apply=True)
    if kept := [chunk[:3] for chunk in CHUNKS if chunk not in CHUNKS[chosen]]:
        assert contents(file, encoding=encoding) == kept
    remove_chunks(report, file, apply=True, undo=True)
    assert file.read_bytes() == original


def test_other_columns_can_be_named(tmp_path):
    (file := tmp_path / "c.tsv").write_text(
        "k\tprose\tfrom\turl\n7\tWords\ts\thttps://a.example/\n"
    )
    index = open_index(file, text_field="prose", id_field="k", source_field="from")
    assert list(index) == [Chunk("7", "Words", "s", "https://a.example/")]
    with pytest.raises(WardError, match=r"'prose'.*--text-field"):
        list(open_index(file))


def test_a_file_that_cannot_be_read_spares_the_rest_of_its_folder(tmp_path):
    files = {
        "good.csv": TABLE.encode(),
        "latin.csv": TABLE.encode("cp1252"),
        "prices.csv": b"item,price\ncaf\xe9,3\n",
        "ragged.csv": b"id,text\nx,Fine\ny,One, two\n",
        "broken.docx": b"PK",
        "broken.rss": b"<rss><item>",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    index = open_index(tmp_path)
    assert [chunk.id for chunk in index] == ["a", "b", "c", "x"]
    assert {n for skip in index.skipped if skip.incomplete for n in skip.examples} == {*files} - {
        "good.csv"
    }
