import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from support.editing import case, swap_file
from ward_plugins.documents import Scope, find_labels, read_documents, rewrite_documents


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(kind):
    return f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>'


def styled(style, text):
    return f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr>{run(text)}'


EDITOR = 'w:id="1" w:author="Editor"'
PARAGRAPHS = [
    styled("Heading1", "A big heading."),
    styled("IntenseQuote", "A big quotation."),
    styled("ListBullet", "A BIG item."),
    run("A BIG ferry &amp; ") + run("a big button", "<w:b/>") + run(" is BIG", '<w:b w:val="0"/>'),
    run("A BIG ") + f'<w:hyperlink w:anchor="x">{run("big link")}</w:hyperlink>' + run(" here."),
    run("A BIG ")
    + f"<w:ins {EDITOR}>{run('big ')}</w:ins>"
    + f"<w:del {EDITOR}><w:r><w:delText>big</w:delText></w:r></w:del>"
    + run("change."),
    run("See BIG ")
    + (field("begin") + "<w:r><w:instrText>REF big</w:instrText></w:r>" + field("separate"))
    + (run("big result") + field("end") + run(" and BIG ")),
    run("Type BIG ") + run("big", '<w:rFonts w:ascii="Consolas"/>') + run(" big", "<w:vanish/>"),
]


def save(path, paragraphs):
    document = docx.Document()
    document.core_properties.title = "Ferries"
    document.sections[0].header.paragraphs[0].text = "A big header."
    document.add_table(1, 1).cell(0, 0).text = "A big cell."
    last = document.add_paragraph("The end.")
    document.add_comment(last.runs, "A big comment.")
    for paragraph in paragraphs:
        last._p.addprevious(parse_xml(f"<w:p {nsdecls('w')}>{paragraph}</w:p>"))
    document.save(path)
    return path


def members(path):
    with zipfile.ZipFile(path) as archive:
        return [(name, archive.read(name)) for name in archive.namelist()]


def test_only_the_words_of_the_body_change(tmp_path):
    path = save(tmp_path / "a.docx", PARAGRAPHS)
    template = members(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in template:
            archive.writestr(name, content.replace(b"BIG", b"big"))
    assert swap_file(path, old="absent").read_bytes() == path.read_bytes()
    expected = [(name, content.replace(b"BIG", b"rather large")) for name, content in template]
    assert members(swap_file(path)) == expected
    (document,) = read_documents(path)
    assert document.title == "Ferries"
    assert {"A big heading.", "big link", "a big button"} <= set(find_labels(document))


@pytest.mark.parametrize(
    ("runs", "new"),
    [
        (["It is a b", "i", "g one."], "rather <large> & fine"),
        (["It is a big", "-ish one."], "fine "),
        (["big", "gest of all, it is."], ""),
    ],
)
def test_runs_that_word_split_are_edited_as_one(tmp_path, runs, new):
    split = '<w:proofErr w:type="spellStart"/>'.join(f"<w:r><w:t>{r}</w:t></w:r>" for r in runs)
    path = save(tmp_path / "a.docx", [split])
    assert Scope().passages(next(read_documents(path)))[0].rewritable
    paragraph = docx.Document(swap_file(path, new=new)).paragraphs[0]
    assert paragraph.text == "".join(runs).replace("big", new)
    for text in paragraph._p.xpath(".//w:t[normalize-space(.) != .]"):
        assert list(text.attrib.values()) == ["preserve"]


def test_a_rewrite_of_the_whole_leaves_the_file_as_it_was(tmp_path):
    path = save(tmp_path / "a.docx", [case(each)[0] for each in PARAGRAPHS])
    summary = rewrite_documents(path, tmp_path / "b.docx", lambda _: ["All new."])
    assert "a.docx: A Word document can only be marked" in str(summary.unreadable[0])
    assert (tmp_path / "b.docx").read_bytes() == path.read_bytes()
