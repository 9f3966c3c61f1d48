import csv
import io
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ward_plugins.documents import (
    MAX_CHARACTERS,
    Document,
    RewriteSummary,
    read_documents,
    rewrite_documents,
)
from ward_plugins.errors import WardError

SEEDED = settings(derandomize=True, max_examples=100, deadline=None, database=None)
TEXT = st.text(' ab,;"\t\r\n\\/é😀\u2028<', min_size=1).filter(str.strip)


def enlarge(documents):
    return [document.text.replace("big", "rather large") for document in documents]


def never(documents):
    raise AssertionError("The rewriter must not run.")


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def rewritten(folder, name, content, rewrite=enlarge):
    write(folder, {name: content})
    rewrite_documents(folder / name, folder / f"out-{name}", rewrite)
    return (folder / f"out-{name}").read_bytes().decode()


@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '{"id":"7","text":"A big café."}'),
        ("a.NDJSON", '\n { "n" : 1.50E+3, "Text" : "A big caf\\u00E9." , "ID":7 }\n\n'),
        ("a.jsonl", '{"m":{"text":"}"},"text":0,"te\\u0078t":"\\u0041 big café.","id":7}\n'),
        ("a.jsonl", '{"text":null}\n{"id":7,"text":"A big c\\u0061fé\\u002e"}\n'),
        ("a.csv", "id,text\n7,A big café."),
        ("a.csv", 'sep=;\nText\n;;\n"ID";" Text ";note\n\n"7";"A big café.";"x\n""y"""\n;;\nEnd\n'),
        ("a.csv", 'note, id, text\n, 7, "A big café.",,\nnote, id, text\n'),
        ("a.tsv", 'Export, May\nnote\ttext\tid\n5" nail, bent\tA big café.\t7\n'),
        ("a.csv", "text|id\nA big café.|7\n"),
    ],
)
def test_records_read_alike_and_only_the_words_change(tmp_path, name, content, bom, line_end):
    content = bom + content.replace("\n", line_end)
    assert rewritten(tmp_path, name, content) == content.replace("big", "rather large")
    assert list(read_documents(tmp_path / name)) == [Document("7", "A big café.", "markdown", "7")]


def test_ids_sources_and_formats(tmp_path):
    write(
        tmp_path,
        {
            "b/c.jsonl": '\n{"body":"<p>x</p>"}\n{"body":"y","key":"k","source":"s"}\n',
            "b/a.csv": 'body\n"x\ny"\nz\n',
            "c.HTM": "x",
            "a.txt": "\ufeffx\r\n",
        },
    )
    assert list(read_documents(tmp_path, text_field="body", id_field="key")) == [
        Document("a.txt", "x\r\n", "text", "a.txt"),
        Document("b/a.csv:2", "x\ny", "markdown", "b/a.csv:2"),
        Document("b/a.csv:4", "z", "markdown", "b/a.csv:4"),
        Document("b/c.jsonl:2", "<p>x</p>", "html", "b/c.jsonl:2"),
        Document("k", "y", "markdown", "s"),
        Document("c.HTM", "x", "html", "c.HTM"),
    ]


def test_mixed_json_escapes_survive_in_a_long_text(tmp_path):
    body = "".join(f"Item {i} is big, a/b <\\/p> \\ud83d\\ude00 😀\\n" for i in range(300))
    content = f'{{"text":"{body}"}}\n'
    assert rewritten(tmp_path, "a.jsonl", content) == content.replace("big", "rather large")


@SEEDED
@given(old=TEXT, new=TEXT, ascii_only=st.booleans(), mixed=st.booleans())
def test_any_text_round_trips_through_jsonl(tmp_path_factory, old, new, ascii_only, mixed):
    line = json.dumps({"n": [old], "text": old, "z": 1}, ensure_ascii=ascii_only)
    line = line.replace("b", "\\u0062", 3 * mixed)
    result = rewritten(tmp_path_factory.mktemp("j"), "a.jsonl", line, lambda _: [new])
    assert json.loads(result) == {"n": [old], "text": new, "z": 1}
    assert result.isascii() or not ascii_only


@SEEDED
@given(other=TEXT, old=TEXT, new=TEXT, separator=st.sampled_from(",;\t"))
def test_any_text_round_trips_through_csv(tmp_path_factory, other, old, new, separator):
    file = io.StringIO()
    rows = [["a", "text", "z"], [other.strip(), old.strip(), other.strip()]]
    csv.writer(file, delimiter=separator).writerows(rows)
    result = rewritten(tmp_path_factory.mktemp("c"), "a.csv", file.getvalue(), lambda _: [new])
    rows[1][1] = new
    assert list(csv.reader(io.StringIO(result, newline=""), delimiter=separator)) == rows


def test_new_text_does_not_become_a_formula(tmp_path):
    assert rewritten(tmp_path, "a.csv", "text\nx\n", lambda _: ["=1+1"]) == 'text\n" =1+1"\n'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("z.md", "café".encode("cp1252"), "z.md is not UTF-8"),
        ("z.csv", "text\nx\n".encode("utf-16"), "not UTF-8"),
        ("z.jsonl", '{"text":"x"}\n{"text":', "line 2: not valid JSON"),
        ("z.jsonl", '{"text":"café"}'.encode("cp1252"), "z.jsonl is not UTF-8.*--encoding"),
        ("z.docx", "not a zip", "z.docx is not a readable Word document"),
        ("z.rss", "<rss><item><description>A big one.</description></item>", "not well-formed"),
        ("z.rss", '<!DOCTYPE rss [<!ENTITY a "b">]><rss/>', "declares XML entities"),
        ("z.xml", "<rss></rss>".encode("utf-16"), "UTF-16"),
        ("z.jsonl", '{"text":5}', "must be a string"),
        ("z.jsonl", '{"text":"\\ud83d"}', "surrogate"),
        ("z.jsonl", "[" * 100_000, "nested too deeply"),
        ("z.csv", "id,text\n1,a, b\n", "line 2: the row has 3 cells"),
        ("z.csv", 'id,text\n1,"a\n2,b\n', "line 2: cannot read the row"),
        ("z.csv", "text,text\na,b\n", "more than one column"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named_and_carried_over_and_the_rest_are_marked(
    tmp_path, name, content, message
):
    site = write(tmp_path / "site", {"a.md": "A big one.", name: content})
    (fault,) = rewrite_documents(site, tmp_path / "out", enlarge, batch_size=1).unreadable
    assert re.search(message, str(fault))
    assert snapshot(tmp_path / "out") == snapshot(site) | {"a.md": b"A rather large one."}
    with pytest.warns(UserWarning, match=message):
        assert next(iter(list(read_documents(site)))).id == "a.md"
    with pytest.raises(WardError, match=message):
        rewrite_documents(site / name, tmp_path / name, never)
    with pytest.raises(WardError, match=message):
        list(read_documents(site / name))


def test_records_without_text_are_named_wherever_they_stand(tmp_path):
    content = '{"export":1}\n{"text":"big"}\n[]\n{"text":"big"}\n'
    site = write(tmp_path / "site", {"a.jsonl": content, "b.jsonl": '{"body":"big"}'})
    summary = rewrite_documents(site, tmp_path / "out", enlarge)
    assert summary.without_text == ["a.jsonl:1", "a.jsonl:3", "b.jsonl"]
    assert (tmp_path / "out/a.jsonl").read_text() == content.replace("big", "rather large")


def test_a_table_without_documents_may_be_in_any_encoding(tmp_path):
    site = write(tmp_path / "site", {"a.md": "big", "p.csv": "item,€\ncafé,2".encode("cp1252")})
    summary = rewrite_documents(site, tmp_path / "out", enlarge)
    assert (summary.changed, summary.without_text, summary.unreadable) == (1, ["p.csv"], [])


@pytest.mark.parametrize(
    ("named", "codec", "mark"),
    [
        ("Windows-1252", "cp1252", ""),
        ("utf-8-sig", "utf-8", ""),
        ("utf-16", "utf-16-le", "\ufeff"),
        ("utf-16", "utf-16-be", "\ufeff"),
    ],
)
def test_a_named_encoding_is_read_and_written(tmp_path, named, codec, mark):
    table = f"{mark}id,text\r\n7,A big café’s\r\n"
    site = write(tmp_path / "site", {"a.md": "A big é", "b.csv": table.encode(codec)})
    encoding = {"*.csv": named}
    assert [d.text for d in read_documents(site, encoding=encoding)] == ["A big é", "A big café’s"]
    rewrite_documents(site, tmp_path / "out", enlarge, encoding=encoding)
    expected = table.replace("big", "rather large").encode(codec)
    assert (tmp_path / "out/b.csv").read_bytes() == expected


def test_an_edit_that_the_encoding_lacks_leaves_that_file_alone(tmp_path):
    site = write(tmp_path / "site", {"a.md": "it is", "b.md": "big"})
    summary = rewrite_documents(site, tmp_path / "out", lambda _: ["it’s", "x"], encoding="latin-1")
    assert "a.md: iso8859-1 has no '’'" in str(summary.unreadable[0])
    assert snapshot(tmp_path / "out") == {"a.md": b"it is", "b.md": b"x"}


def test_excluded_files_are_copied_unread(tmp_path):
    files = {"a.md": "big", "old/legal/b.md": "big", "illegal/c.md": "big", "d.jsonl": "{"}
    site = write(tmp_path / "site", files)
    summary = rewrite_documents(site, tmp_path / "out", enlarge, exclude=["legal/", "*.jsonl"])
    changed = dict.fromkeys(["a.md", "illegal/c.md"], b"rather large")
    assert (snapshot(tmp_path / "out"), summary.unreadable) == (snapshot(site) | changed, [])


def test_a_key_is_neither_published_nor_replaced(tmp_path, key):
    site = write(tmp_path / "site", {"a.md": "big", ".env": f"WARD_KEY={key.export()}"})
    assert rewrite_documents(site, tmp_path / "out", enlarge).private == [".env"]
    assert snapshot(tmp_path / "out") == {"a.md": b"rather large"}
    write(tmp_path / "out", {"a.md": key.export()})
    with pytest.raises(WardError, match="holds a key"):
        rewrite_documents(site, tmp_path / "out", never)


@pytest.mark.parametrize(
    ("name", "layout"), [("a.md", "%s"), ("a.jsonl", '{"text":"%s"}'), ("a.csv", "text\n%s")]
)
def test_a_document_past_the_limit_is_refused(tmp_path, name, layout):
    write(tmp_path, {name: layout % ("a" * (MAX_CHARACTERS + 1))})
    with pytest.raises(WardError, match="at most 10,000,000"):
        list(read_documents(tmp_path / name))


def test_nothing_to_read_is_an_error(tmp_path):
    write(tmp_path, {"a/x.pdf": "x", "b/x.csv": "id,body\n1,x\n"})
    for path, message in [
        ("gone", "does not exist"),
        ("a", "no documents"),
        ("a/x.pdf", "Cannot read"),
        ("b", "'text' column.*'id', 'body'"),
        ("b/x.csv", "'text' column"),
    ]:
        with pytest.raises(WardError, match=message):
            list(read_documents(tmp_path / path))
        with pytest.raises(WardError, match=message):
            rewrite_documents(tmp_path / path, tmp_path / "out", never)


def test_a_folder_keeps_its_shape(tmp_path):
    pages = {"a.md": "big", "b/c.html": "<p>big", "b/empty.txt": "", "d.csv": "text\nbig\nbig\n"}
    others = {
        "logo.png": b"\x89big",
        "prices.csv": "item,size\nbox,big\n",
        "robots.txt": "big",
        "LICENSE.md": "big",
        ".well-known/a.txt": "big",
        "node_modules/x/README.md": "big",
    }
    site = write(tmp_path / "site", pages | others | {".git/HEAD": "big"})
    (site / "nothing").mkdir()
    (site / "loop").symlink_to(".")
    (site / "broken.md").symlink_to("gone.md")
    (site / "a.md").chmod(0o440)
    (site / "logo.png").chmod(0o755)
    before, sizes, out = snapshot(site), [], tmp_path / "deep" / "out"

    def rewrite(documents):
        sizes.append(len(documents))
        return enlarge(documents)

    for _ in range(2):
        summary = rewrite_documents(site, out, rewrite, batch_size=4)
        assert summary == RewriteSummary(5, 4, 4, 8, ["prices.csv"])
        assert snapshot(out) == {name: before[name] for name in others} | {
            name: before[name].replace(b"big", b"rather large") for name in pages
        }
    assert sizes == [4, 1, 4, 1]
    assert snapshot(site) == before
    assert (out / "nothing").is_dir()
    assert [str((out / name).readlink()) for name in ("loop", "broken.md")] == [".", "gone.md"]
    assert [(out / name).stat().st_mode & 0o777 for name in ("a.md", "logo.png")] == [0o440, 0o755]


def test_the_input_is_never_written_unasked(tmp_path):
    site = write(tmp_path / "site", {"sub/a.md": "big", "b.md": "small"})
    (tmp_path / "alias").symlink_to(site)
    (tmp_path / "old").mkdir()
    (tmp_path / "old/sub").symlink_to(site / "sub")
    before = snapshot(site)
    for source, output, message in [
        (site, tmp_path / "alias", "output is the input"),
        (site / "b.md", tmp_path / "alias/b.md", "output is the input"),
        (site, site / "marked", "is inside"),
        (site, tmp_path, "is inside"),
        (site, tmp_path / "old", "in the way"),
        (site / "b.md", tmp_path / "old", "Name a file"),
        (site / "b.md", site / "b.md/c.md", "Cannot use"),
    ]:
        with pytest.raises(WardError, match=message):
            rewrite_documents(source, output, never)
    assert snapshot(site) == before

    untouched = (site / "b.md").stat().st_ino
    rewrite_documents(site, site, enlarge, overwrite=True)
    assert snapshot(site) == {"sub/a.md": b"rather large", "b.md": b"small"}
    assert (site / "b.md").stat().st_ino == untouched


@pytest.mark.parametrize("fault", [KeyboardInterrupt, ConnectionError])
def test_a_failure_leaves_whole_files_only(tmp_path, fault):
    records = '{"text":"big"}\n{"text":"stop"}\n'
    site = write(tmp_path / "site", {"a.md": "big", "b.jsonl": records})

    def rewrite(documents):
        if documents[0].text == "stop":
            raise fault
        return enlarge(documents)

    with pytest.raises(fault):
        rewrite_documents(site, site, rewrite, overwrite=True, batch_size=1)
    assert snapshot(site) == {"a.md": b"rather large", "b.jsonl": records.encode()}


def test_a_rewriter_must_answer_every_document(tmp_path):
    with pytest.raises(ValueError, match="0 texts for 1 documents"):
        rewritten(tmp_path, "a.md", "big", lambda _: [])
