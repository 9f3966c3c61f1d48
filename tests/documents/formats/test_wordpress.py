import pytest

from support.editing import case, swap_file
from ward_plugins.documents import find_passages, read_documents


def item(content, kind="post", title="Ferries", status="publish"):
    return f"""
<item>
  <title><![CDATA[{title}]]></title><link>https://example.org/{title.lower()}/</link>
  <description></description>
  <content:encoded><![CDATA[{content}]]></content:encoded>
  <excerpt:encoded><![CDATA[A big excerpt.]]></excerpt:encoded>
  <wp:post_date><![CDATA[2024-05-02 10:00:00]]></wp:post_date>
  <wp:status><![CDATA[{status}]]></wp:status><wp:post_type><![CDATA[{kind}]]></wp:post_type>
  <wp:postmeta><wp:meta_value><![CDATA[s:10:"A big one.";]]></wp:meta_value></wp:postmeta>
  <wp:comment><wp:comment_content><![CDATA[A big reply.]]></wp:comment_content></wp:comment>
</item>"""


BLOCKS = """<!-- wp:paragraph {"className":"big"} -->
<p>A BIG ferry [icon name="big"] and a BIG pier.</p>
<!-- /wp:paragraph -->

<!-- wp:quote --><blockquote><p>A big quotation.</p></blockquote><!-- /wp:quote -->
<!-- wp:html --><p>A big embed.</p><!-- /wp:html -->
<!-- wp:list --><ul><!-- wp:list-item --><li>A BIG item.</li><!-- /wp:list-item --></ul>"""
CLASSIC = """The first BIG paragraph.

[code lang="text"]
A big sample.

Another big one.
[/code]

[caption id="big"]<img src="big.png" /> A big caption.[/caption]

[vc_column_text]The last BIG paragraph.[/vc_column_text]"""
EXPORT = f"""<?xml version="1.0" encoding="UTF-8" ?>
<rss version="2.0" xmlns:excerpt="http://wordpress.org/export/1.2/excerpt/"
  xmlns:content="http://purl.org/rss/1.0/modules/content/"
  xmlns:wp="http://wordpress.org/export/1.2/">
<channel>{item(BLOCKS)}{item(CLASSIC, "page")}{item("A big image.", "attachment")}
{item("A big draft.", status="trash")}{item("A big promise.", "page", "Privacy Policy")}
</channel></rss>"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_the_prose_of_posts_and_pages_changes(tmp_path, line_end):
    before, after = case(EXPORT.replace("\n", line_end))
    (path := tmp_path / "site.WordPress.xml").write_bytes(before.encode())
    assert swap_file(path, old="absent").read_bytes() == before.encode()
    assert swap_file(path).read_bytes() == after.encode()
    post, page, _ = read_documents(path)
    assert (post.title, post.url, post.date) == (
        "Ferries",
        "https://example.org/ferries/",
        "2024-05-02",
    )
    assert find_passages(page.text, page.format)[0].text == "The first big paragraph."


def test_new_words_cannot_become_a_shortcode(tmp_path):
    (path := tmp_path / "a.wxr").write_text(case(EXPORT)[0])
    assert "A &#91;gallery&#93; ferry" in swap_file(path, new="[gallery]").read_text()
