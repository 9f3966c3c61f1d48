import pytest

from ward_plugins.documents import named_document, read_documents

URL = "https://example.org/ferry"
EXPECTED = ("Ferry & bus", URL, "2024-05-02")


def details(document):
    return document.title, document.url, document.date


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", f"---\ntitle: Ferry & bus\ncanonical_url: {URL}\ndate: 2024-05-02\n---\n# Other"),
        ("a.md", f"---\nurl: {URL}\ndate: 2024-5-2 10:00\n---\n\n# Ferry & bus\nText."),
        ("a.md", f'+++\ntitle = "Ferry & bus"\nurl = "{URL}"\ndate = 2024-05-02T10:00:00Z\n+++\n'),
        (
            "a.html",
            f'<head><title>Ferry\n&amp; bus</title><link rel=canonical href="{URL}"><meta property='
            '"article:published_time" content="2024-05-02T23:00-08:00"></head><svg><title>Icon',
        ),
        ("a.jsonl", f'{{"text":"x","Title":"Ferry & bus","source":"{URL}","date":"2024-05-02"}}'),
        ("a.csv", f'text,Headline,URL,Pub Date\nx,Ferry & bus,{URL},"Thu, 2 May 2024 10:00 GMT"'),
    ],
)
def test_files_give_title_address_and_date(tmp_path, name, content, line_end):
    (tmp_path / name).write_bytes(content.replace("\n", line_end).encode())
    assert [details(each) for each in read_documents(tmp_path / name)] == [EXPECTED]


@pytest.mark.parametrize("date", ["May 2, 2024", "2 May 2024", "02-May-2024"])
def test_a_month_may_be_named(date):
    assert named_document("Text.", "a", None, {"date": date}).date == "2024-05-02"


def test_a_loaders_metadata_comes_before_the_text():
    metadata = {"title": "Ferry & bus", "published": "2024-05-02", "page": 3}
    assert details(named_document("# Other\n", URL, None, metadata)) == EXPECTED


@pytest.mark.parametrize(
    "fields", ["url: javascript:go()\ndate: 01/02/2024", "date: 2024-13-45", "title: [a", "- a"]
)
def test_doubtful_values_are_left_out(fields):
    assert details(named_document(f"---\n{fields}\n---\nText.", "a.md")) == (None, None, None)
