import gzip
import re
from pathlib import Path

from support.prose import SynonymProposer, article
from ward_plugins import EditMarker, Watermarker
from ward_plugins.documents import formats, rewrite_documents

PAGE = Path(__file__).parents[2] / "docs/formats.md"


def test_the_manuals_format_is_marked_once_it_is_listed(key, tmp_path, monkeypatch):
    (block,) = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    exec(block, module := {})
    listed = [*formats.FILE_FORMATS, module["GzippedMarkdown"]()]
    monkeypatch.setattr(formats, "FILE_FORMATS", listed)
    (site := tmp_path / "site").mkdir()
    (site / "a.mdz").write_bytes(gzip.compress(article(1, 2).encode()))
    (site / "b.mdz").write_text("Not compressed.")
    mark = Watermarker(marker=EditMarker(SynonymProposer())).mark

    summary = rewrite_documents(site, tmp_path / "out", lambda batch: [d.text for d in mark(batch)])
    marked = gzip.decompress((tmp_path / "out/a.mdz").read_bytes()).decode()
    assert marked == mark([article(1, 2)])[0].text != article(1, 2)
    assert "b.mdz is not gzipped" in str(summary.unreadable[0])
