import csv
import shutil

import pytest

from support.paths import V1
from support.prose import SynonymProposer, article, paragraph
from ward_plugins import EditMarker, ReviewedOptions, Scheme, WardError, Watermarker
from ward_plugins.mark.changes import render_changes
from ward_plugins.mark.edit.review import LATE_CHANGE
from ward_plugins.owner.opening import open_ledger

PLAIN = "Nothing in this paragraph has any other wording at all."
TEXT = f"{article(1, 3)}\n{PLAIN}\n"


@pytest.fixture
def sheet(watermarker, tmp_path):
    path = tmp_path / "options.csv"
    assert watermarker.export_options([TEXT], path) == 60
    return path


def edit(path, change, **dialect):
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    rows = [dict(zip(header, row, strict=True)) for row in rows]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, header, **dialect)
        writer.writeheader()
        writer.writerows(change(rows))


def offered(key):
    with open_ledger(key) as ledger:
        return {option for r in ledger.records() for d in r.draws for option in d.options[1:]}


def mark_reviewed(path, text=TEXT):
    marker = EditMarker(ReviewedOptions(path), scheme=Scheme(h=24))
    return Watermarker(marker=marker).mark([text])[0]


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_struck_and_deleted_options_are_never_drawn(key, sheet, delimiter):
    assert offered(key) == set()

    def review(rows):
        kept = [row for row in reversed(rows) if row["option"] != "vital"]
        return [row | {"strike": "x" * (row["option"] in ("large", "sizable"))} for row in kept]

    edit(sheet, review, delimiter=delimiter)
    marked = mark_reviewed(sheet)
    assert offered(key) == {"rapidly", "swiftly", "begins", "gets going", "essential"}
    assert marked.notes == ()
    assert marked.text.count("big") == TEXT.count("big")


@pytest.mark.parametrize(
    ("no", "yes"), [("FALSE", "TRUE"), (" No ", "yes"), ("0", "1"), ("FALSCH", "reads oddly")]
)
def test_a_column_of_tick_boxes_strikes_only_what_is_ticked(key, sheet, no, yes):
    edit(sheet, lambda rows: [r | {"strike": no if r["option"] == "vital" else yes} for r in rows])
    mark_reviewed(sheet)
    assert offered(key) == {"vital"}


@pytest.mark.parametrize("marks", [("x", ""), ("", "x")])
def test_a_sheet_corrected_after_the_draw_is_reported(sheet, marks):
    results = []
    for mark in marks:
        edit(sheet, lambda rows, mark=mark: [rows[0] | {"strike": mark}, *rows[1:]])
        results += [mark_reviewed(sheet), mark_reviewed(sheet)]
    assert [each.notes for each in results] == [(), (), (LATE_CHANGE,), (LATE_CHANGE,)]
    assert len({each.text for each in results}) == 1


def test_text_written_since_the_export_waits_for_review(sheet, watermarker, tmp_path):
    longer = f"{TEXT}\n{paragraph(9)}"
    marked = mark_reviewed(sheet, longer)
    assert marked.text.endswith(paragraph(9))
    assert "not in the review sheet" in marked.notes[0]
    assert watermarker.export_options([longer], tmp_path / "next.csv") == 20


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"option": "tiny"}, "struck but not rewritten"),
        ({"id": ""}, "id is missing or was changed"),
        ({"id": "v1-0123456789abcdef-1-4-626967-000000"}, "id is missing or was changed"),
        ({"id": "v2-anything"}, "newer"),
    ],
)
def test_a_damaged_sheet_is_refused(sheet, change, message):
    edit(sheet, lambda rows: [rows[0] | change, *rows[1:]])
    with pytest.raises(WardError, match=message):
        ReviewedOptions(sheet)


def test_an_editors_work_is_not_overwritten(sheet, watermarker):
    with pytest.raises(WardError, match="exists"):
        watermarker.export_options([TEXT], sheet)


def test_no_cell_is_a_formula(watermarker, tmp_path):
    text = "=1+1 is big +2 and; =cmd starts @once quickly -3 and so on to the end."
    assert watermarker.export_options([text], tmp_path / "o.csv") > 0
    content = (tmp_path / "o.csv").read_text(encoding="utf-8-sig").splitlines()
    for delimiter in ",;":
        cells = [cell for row in csv.reader(content, delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if cell.strip().startswith(tuple("=+-@"))]


def test_a_version_1_sheet_opens(key, tmp_path):
    shutil.copy(V1 / "review.csv", tmp_path)
    mark_reviewed(tmp_path / "review.csv", "The big engine starts well on cold mornings.")
    assert offered(key) == {"large", "begins", "gets going"}


def test_the_changes_page_shows_each_edit_and_keeps_text_as_text(key):
    text = f"{paragraph(1, 120)} Then <script>alert(1)</script> follows."
    (marked,) = Watermarker(marker=EditMarker(SynonymProposer())).mark([text], format="text")
    page = "".join(render_changes([marked], preview=False))
    assert page.count("<del>") == page.count("<ins>") == marked.edits > 0
    assert "<script" not in page
    assert "&lt;script&gt;" in page
