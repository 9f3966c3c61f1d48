"""Mark a real documentation site as it is built, check the result, and audit a RAG system on it.

    python -m benchmarks.sites starlette starlette-1.11.2/mkdocs.yml
    python -m benchmarks.sites click click-8.5.1/docs/conf.py --exclude changes.md

Unpack the project's source distribution, and install what its documentation needs. The site is
built with and without marking. Inventories of other sites are switched off in both, so that no
build needs the network. A run that is stopped resumes.
"""

import argparse
import io
import json
import logging
import os
import re
import runpy
import shutil
import tempfile
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup

from benchmarks.harness.cache import cache_folder
from benchmarks.harness.farad import Article
from benchmarks.harness.marked import cached_owner
from benchmarks.harness.rag import Rag
from benchmarks.harness.results import write_result
from ward_plugins import Limits, WardAuditor, WardError
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.ledger.documents import DocumentLog
from ward_plugins.owner.unrecorded import refuse_unrecorded_marks

RAG = {"k": 3, "chunk_chars": 800, "max_new_tokens": 120}
# One style lets the model answer in batches, and this is the one that a small model can follow.
STYLE = "quote"


def build_mkdocs(settings, out, options):
    from mkdocs.commands.build import build
    from mkdocs.config import load_config
    from mkdocs.utils.yaml import yaml_load

    def offline(value):
        if isinstance(value, dict):
            return {name: offline(each) for name, each in value.items() if name != "inventories"}
        return value

    with settings.open("rb") as file:
        plugins = list(map(offline, yaml_load(file).get("plugins", ["search"])))
    plugins += [{"ward": options}] if options else []
    handler = logging.StreamHandler(warnings := io.StringIO())
    handler.setLevel(logging.WARNING)
    logging.getLogger("mkdocs").addHandler(handler)
    build(load_config(str(settings), plugins=plugins, site_dir=str(out), strict=False))
    logging.getLogger("mkdocs").removeHandler(handler)
    return warnings.getvalue()


def build_sphinx(settings, out, options):
    from sphinx.application import Sphinx
    from sphinx.util.docutils import docutils_namespace

    extensions = runpy.run_path(str(settings))["extensions"]
    overrides = {
        "extensions": extensions + (["ward_plugins.sites.sphinx"] if options else []),
        "intersphinx_mapping": {},
        **{f"ward_{name}": value for name, value in options.items()},
    }
    # Both are kept, since a build that resumes reads no source again.
    doctrees, log = out.with_suffix(".doctrees"), out.with_suffix(".log")
    with docutils_namespace(), log.open("a", buffering=1) as warnings:
        Sphinx(
            settings.parent, settings.parent, out, doctrees, "html", overrides, None, warnings
        ).build()
    return log.read_text()


def built(settings, out, options):
    """The build's warnings, and each page."""
    log = out.with_suffix(".json")
    if not log.exists():
        build = build_sphinx if settings.suffix == ".py" else build_mkdocs
        log.write_text(json.dumps(build(settings, out, options).splitlines()))
    pages = {
        path.relative_to(out).as_posix(): BeautifulSoup(path.read_bytes(), "html.parser")
        for path in sorted(out.rglob("*.html"))
    }
    return json.loads(log.read_text()), pages


def broken_links(out, pages):
    """Those within the site: to a missing file, or a missing anchor."""
    anchors = {name: {tag["id"] for tag in page.select("[id]")} for name, page in pages.items()}
    links = [
        (name, urlsplit(tag["href"]))
        for name, page in pages.items()
        for tag in page.select("a[href]")
    ]
    links = [(name, url) for name, url in links if not (url.scheme or url.netloc)]
    broken = set()
    for name, url in links:
        start = out if url.path.startswith("/") else (out / name).parent
        path = (start / unquote(url.path).lstrip("/")).resolve() if url.path else out / name
        path = path / "index.html" if path.is_dir() else path
        target = path.relative_to(out).as_posix() if path.is_relative_to(out) else ""
        if not path.is_file() or (url.fragment and url.fragment not in anchors.get(target, ())):
            broken.add((name, url.geturl()))
    return len(links), broken


def body(page):
    return page.select_one("article, [role=main], main") or page


def fixed_parts(page):
    """All that marking must leave alone: tags, attributes, links, headings and code."""
    kept = body(page).select("a, code, pre, h1, h2, h3, h4, h5, h6")
    return [(tag.name, tag.attrs) for tag in body(page).find_all()], [tag.text for tag in kept]


def noticed_without_their_ledger(key, ledger):
    """How many edited pages, each by itself, an empty ledger would refuse to take for originals."""
    with Ledger(ledger) as real:
        log = DocumentLog(real)
        pages = [[real.record(h.record) for h in each.holdings] for each in log.documents()]
    pages = [records for records in pages if any(record.edits for record in records)]
    noticed = 0
    with tempfile.TemporaryDirectory() as folder:
        Ledger.create(path := Path(folder, "empty"), key.fingerprint)
        with Ledger(path) as empty:
            for records in pages:
                try:
                    refuse_unrecorded_marks({"page": [r.published for r in records]}, key, empty)
                except WardError:
                    noticed += 1
    return [noticed, len(pages)]


class Extractive(Rag):
    """Answers with the chunk that it retrieves first, and needs no language model."""

    def __init__(self, corpus, **settings):
        super().__init__(corpus, **settings)
        self.name = "an extractive RAG system"

    def answer(self, questions):
        return [chunks[0].text for chunks in self.retrieve(questions)]


def audit(provider, pages, site, key, ledger, max_queries):
    """The provider scrapes each page's text, and the owner hands in the built folder."""
    texts = {name: re.sub(r"\n{3,}", "\n\n", body(page).text) for name, page in pages.items()}
    corpus = [Article(name, "site", text) for name, text in texts.items() if text.strip()]
    with tempfile.TemporaryDirectory() as folder:
        # A copy and a new home, so that a second run of the benchmark is not a second audit.
        os.environ["WARD_HOME"] = folder
        auditor = WardAuditor(
            provider(corpus, **RAG),
            key=key,
            style=STYLE,
            ledger=shutil.copy(ledger, folder),
            limits=Limits(timeout=1800, concurrency=8),
        )
        report = auditor.run([site / name for name in pages], max_queries)
    print(report.headline, flush=True)
    return {
        "verdict": report.verdict,
        "queries": report.queries,
        "log10_p": round(report.log10_p, 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("name")
    parser.add_argument("settings", type=Path, help="mkdocs.yml or conf.py")
    parser.add_argument("--exclude", action="append", default=[], help="a page to leave alone")
    parser.add_argument("--extractive", action="store_true", help=Extractive.__doc__)
    parser.add_argument("--max-queries", type=int, default=100, help="0 for no audit")
    parser.add_argument("--control-queries", type=int, default=16)
    options = parser.parse_args()
    key, ledger = cached_owner(f"site-{options.name}")
    os.environ["WARD_KEY"] = key.export()
    plain, marked = (
        cache_folder().resolve() / f"{options.name}-{each}" for each in ("plain", "marked")
    )
    settings = options.settings.resolve()
    old_warnings, old_pages = built(settings, plain, {})
    ward = {"ledger": str(ledger.resolve()), "published": False, "exclude": options.exclude}
    warnings, pages = built(settings, marked, ward)
    links, broken = broken_links(marked, pages)
    with Ledger(ledger) as opened:
        records = list(opened.records())
    result = {
        "pages": len(pages),
        "words_of_prose": sum(len(record.original.split()) for record in records),
        "slots": sum(len(record.slot_draws) for record in records),
        "edits": sum(len(record.edits) for record in records),
        "warnings_before": len(old_warnings),
        "new_warnings": sorted(set(warnings) - set(old_warnings)),
        "internal_links": links,
        "broken_links": len(broken),
        "newly_broken_links": len(broken - broken_links(plain, old_pages)[1]),
        "pages_with_changed_markup": sum(
            fixed_parts(page) != fixed_parts(old_pages[name]) for name, page in pages.items()
        ),
        "noticed_without_their_ledger": noticed_without_their_ledger(key, ledger),
    }
    print(result, flush=True)
    if options.max_queries:
        provider, suffix = (Extractive, "_extractive") if options.extractive else (Rag, "")
        result["audit"] = audit(provider, pages, marked, key, ledger, options.max_queries)
        result["control"] = audit(provider, old_pages, marked, key, ledger, options.control_queries)
        print(write_result(f"site_{options.name}{suffix}", result | {"rag": RAG, "style": STYLE}))


if __name__ == "__main__":
    main()
