import feedparser
import pytest

from support.editing import case, swap_file
from ward_plugins.documents import read_documents, rewrite_documents

RSS = """<?xml version="1.0" encoding="ENCODING"?>
<!-- A big <feed> -->
<rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/">
<channel><title>A big feed</title><description>A big feed, indeed.</description>
<item><title>Ferry &amp; bus</title><link>https://example.org/ferry</link><guid>7</guid>
  <pubDate>Thu, 02 May 2024 10:00:00 GMT</pubDate>
  <description>A big summary.</description>
  <content:encoded><![CDATA[<p>A BIG café &amp; a
BIG <a href="/big">big</a> ]]]]><![CDATA[> BIG one.</p>]]></content:encoded></item>
<item/>
<item><description>&lt;p&gt;It&#8217;s BIG &#x26;amp;
 "BIG" > café.&lt;/p>&#13;</description></item>
<item><link>https://example.org/ferry#comment-3</link><description>A big reply.</description></item>
</channel></rss>
"""
ATOM = """<?xml version="1.0" encoding="ENCODING"?>
<feed xmlns="http://www.w3.org/2005/Atom" xmlns:m="http://search.yahoo.com/mrss/">
<entry><id>7</id><title>Ferry &amp; bus</title><published>2024-05-02T10:00:00Z</published>
  <link rel="edit" href="https://example.org/edit"/><link href="https://example.org/ferry"/>
  <m:content>A big caption.</m:content><summary>A big summary.</summary>
  <content type="xhtml" title="a > b"><div xmlns="http://www.w3.org/1999/xhtml"><p>A BIG
  café &amp; <code>big</code>.<br/></p></div></content></entry>
<entry><content src="/big"/><summary>A BIG café &amp; more.</summary></entry>
<entry><content type="html">&lt;p>A BIG one.&lt;/p></content></entry>
<entry><content type="image/png">A big one.</content></entry>
</feed>
"""


def save(path, text, encoding="utf-8", line_end="\n"):
    path.write_bytes(text.replace("ENCODING", encoding).replace("\n", line_end).encode(encoding))
    return path


@pytest.mark.parametrize("feed", [RSS, ATOM], ids=["rss", "atom"])
@pytest.mark.parametrize("encoding", ["utf-8", "iso-8859-1", "windows-1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_the_words_change(tmp_path, feed, encoding, line_end):
    before, after = case(feed)
    path = save(tmp_path / "feed.xml", before, encoding, line_end)
    assert swap_file(path, old="absent").read_bytes() == path.read_bytes()
    expected = save(tmp_path / "expected", after, encoding, line_end)
    assert swap_file(path).read_bytes() == expected.read_bytes()
    first = next(read_documents(path))
    assert (first.id, first.title, first.date) == ("7", "Ferry & bus", "2024-05-02")
    assert first.url == first.source == "https://example.org/ferry"


@pytest.mark.parametrize("feed", [RSS, ATOM], ids=["rss", "atom"])
def test_a_feed_reader_sees_any_words_as_words(tmp_path, feed):
    path = save(tmp_path / "a.rss", case(feed)[0], "iso-8859-1")
    parsed = feedparser.parse(swap_file(path, new="x ]]> <b> 日本").read_bytes())
    assert not parsed.bozo
    assert "x ]]&gt; &lt;b&gt; " in parsed.entries[0].content[0].value
    assert all(
        "日本" in each.text or "&#26085;" in each.text
        for each in read_documents(swap_file(path, new="日本"))
    )


def test_a_long_feed_is_cut_in_the_right_places(tmp_path):
    item = f"<item><description>{'Café, é &amp; ' * 900}a BIG one.</description></item>\n"
    before, after = case(f"<rss><channel>{item * 20}</channel></rss>")
    assert swap_file(save(tmp_path / "a.rss", before)).read_text(encoding="utf-8") == after


def test_other_xml_is_not_read(tmp_path):
    (tmp_path / "site").mkdir()
    save(tmp_path / "site/menu.xml", "<menu><item><description>Big.</description></item>")
    save(tmp_path / "site/a.md", "Text.")
    summary = rewrite_documents(tmp_path / "site", tmp_path / "out", lambda _: ["Other."])
    assert (summary.documents, summary.copied, summary.unreadable) == (1, 1, [])


@pytest.mark.parametrize(
    ("item", "title"),
    [
        ("item", "<title><![CDATA[<em>Tom</em> &amp; Jo&#8217;s]]></title>"),
        ("item", "<title>Tom &amp; Jo’s</title>"),
        ("entry", "<title>Tom &amp; Jo’s</title>"),
        ("entry", '<title type="html">Tom &amp;amp; Jo&amp;#8217;s</title>'),
        ("entry", '<title type="xhtml"><div><b>Tom</b> &amp; <i>Jo</i>’s</div></title>'),
    ],
)
def test_a_title_is_what_readers_see(tmp_path, item, title):
    feed = f"<feed><{item}>{title}<summary>Text.</summary></{item}></feed>"
    (document,) = read_documents(save(tmp_path / "a.atom", feed))
    assert document.title == "Tom & Jo’s"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.rss", b"<html><p>Please log in.</p></html>", "not an RSS or Atom feed"),
        ("a.wxr", b"<html><p>Please log in.</p></html>", "not a WordPress export"),
        ("a.rss", b"<rss>Caf\xe9 </rss>", "another encoding"),
        ("a.rss", b"<rss>\x0b</rss>", "control character"),
        ("a.rss", b"<rss>&nbsp;</rss>", "only &#160;"),
        ("a.rss", b'\n<?xml version="1.0"?><rss></rss>', "blank line"),
        ("a.rss", b"<rss><![CDATA[A fer", "cut short"),
    ],
)
def test_a_bad_download_in_a_folder_is_named_with_its_cause(tmp_path, name, content, cause):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / name).write_bytes(content)
    save(tmp_path / "site/b.md", "Text.")
    (fault,) = rewrite_documents(tmp_path / "site", tmp_path / "out", lambda _: ["New."]).unreadable
    assert name in str(fault) and cause in str(fault)
