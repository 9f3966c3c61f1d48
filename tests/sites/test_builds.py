"""Real builds of a small site, configured as docs/sites.md shows."""

import io
import re
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest
import yaml
from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.exceptions import Abort
from sphinx.application import Sphinx
from sphinx.errors import ConfigError
from sphinx.util.docutils import docutils_namespace

from support.audits import Quoter, passage, slots_in
from support.paths import ROOT
from ward_plugins import LocalProposer, Notice, WardAuditor
from ward_plugins.documents import find_passages
from ward_plugins.notices.catalogue import Catalogue
from ward_plugins.owner.ledger.documents import DocumentLog
from ward_plugins.owner.opening import home_ledger_path, open_ledger

MANUAL = (ROOT / "docs/sites.md").read_text(encoding="utf-8")
PAGES = ("index", "guide", "private", "legal/refunds")


def example(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


def prose(name):
    return [passage(f"{name}/{number}") for number in range(6)]


class Site:
    def __init__(self, root):
        self.root, self.out = root, root / "site"
        (root / "docs/legal").mkdir(parents=True)
        for name in PAGES:
            self.write(name, prose(name))

    def write(self, name, paragraphs):
        text = self.source(name, "\n\n".join(paragraphs))
        (self.root / "docs" / f"{name}{self.suffix}").write_text(text, encoding="utf-8")

    def sources(self):
        return {path: path.read_bytes() for path in self.root.glob(f"docs/**/*{self.suffix}")}

    def read(self, name):
        html = (self.out / f"{name}.html").read_text(encoding="utf-8")
        found = (each.text for each in find_passages(html, "html"))
        return [text for text in found if len(text.split()) > 20]


class MkDocsSite(Site):
    suffix = ".md"

    def source(self, name, body):
        switch = "---\nward: false\n---\n" if name == "private" else ""
        return f"{switch}# The {name}\n\n{body}\n\n!!! note\n    {passage(name)}\n"

    def build(self, command="build", **options):
        settings = yaml.safe_load(example("yaml")) | {"use_directory_urls": False, "strict": True}
        settings["markdown_extensions"] = ["admonition"]
        settings["plugins"][1]["ward"] |= options
        (self.root / "mkdocs.yml").write_text(yaml.dump(settings))
        config = load_config(str(self.root / "mkdocs.yml"))
        config.plugins.on_startup(command=command, dirty=False)
        build(config)


class SphinxSite(Site):
    suffix = ".rst"

    def source(self, name, body):
        switch = ":ward: false\n" if name == "private" else ""
        return (
            f"{switch}:orphan:\n\nThe {name}\n{'=' * 30}\n\n{body}\n\n.. note:: {passage(name)}\n"
        )

    def build(self, builder="html", parallel=0, **options):
        settings = "".join(f"ward_{name} = {value!r}\n" for name, value in options.items())
        (self.root / "conf.py").write_text(example("python") + settings)
        warnings = io.StringIO()
        with docutils_namespace():
            folders = (self.root / "docs", self.root, self.out, self.root / "doctrees")
            Sphinx(*folders, builder, status=None, warning=warnings, parallel=parallel).build()
        assert warnings.getvalue() == ""


@pytest.fixture(autouse=True)
def proposed(monkeypatch):
    seen = []
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setattr(
        LocalProposer, "propose", lambda _, texts: seen.extend(texts) or map(slots_in, texts)
    )
    return seen


@pytest.fixture(params=[MkDocsSite, SphinxSite])
def site(request, key, tmp_path):
    return request.param(tmp_path)


@pytest.fixture
def fails(site, caplog):
    def check(message, **options):
        with pytest.raises((Abort, ConfigError)) as error:
            site.build(**options)
        assert message in f"{error.value} {caplog.text}"
        caplog.clear()

    return check


def test_a_built_site_is_marked_announced_and_found(site, key):
    before = site.sources()
    site.build()
    assert site.sources() == before
    assert not (site.out / "_sources").exists() or not any((site.out / "_sources").iterdir())
    for name in PAGES:
        written, built = [*prose(name), passage(name)], site.read(name)
        assert len(built) == len(written)
        assert built[-1] != written[-1] if name in ("index", "guide") else built == written

    notice = Notice.load(site.out / ".well-known/ward.json")
    assert (notice.owner, notice.scope) == ("Acme Ltd", ("https://docs.acme.example/",))
    assert Catalogue.load(site.out / ".well-known/ward.catalogue").header.owner == "Acme Ltd"
    with open_ledger(key) as ledger:
        assert len(ledger) == 14
        cited = {(each.title, each.url) for each in DocumentLog(ledger).published()}
    assert ("The guide", "https://docs.acme.example/guide.html") in cited

    rag = Quoter([SimpleNamespace(text="\n\n".join(site.read(name))) for name in PAGES])
    assert WardAuditor(rag).run(site.out / "guide.html").verdict == "found"


def test_another_build_draws_only_what_is_new(site, proposed):
    site.build()
    first = {name: site.read(name) for name in PAGES}
    proposed.clear()
    site.build()
    assert ({name: site.read(name) for name in PAGES}, proposed) == (first, [])
    site.write("guide", [f"{prose('guide')[0]} {passage('added')}", *prose("guide")[1:]])
    site.build()
    assert proposed == [passage("added")]
    assert site.read("guide")[0].startswith(first["guide"][0])
    assert (site.read("guide")[1:], site.read("index")) == (first["guide"][1:], first["index"])


def test_a_missing_or_old_ledger_stops_a_fresh_checkout(site, fails, proposed, monkeypatch):
    site.build()
    old = shutil.copy(home_ledger_path("acme"), site.root / "old.sqlite")
    site.write("guide", prose("rewritten"))
    site.build()
    proposed.clear()
    fails("is older than the text published", ledger=old.name)
    site.out.rename(site.root / "live")
    fails("is missing", ledger="typo.sqlite")
    fails("is older than the text published", ledger=old.name, published="live")
    fails("neither an http(s) URL nor a folder", published="typo")
    monkeypatch.setenv("CI", "true")
    fails("set the option 'published'")
    site.build(published="false")
    shutil.rmtree(site.out)

    files = partial(SimpleHTTPRequestHandler, directory=site.root)
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            fails("is older than the text published", ledger=old.name, published=f"{url}/live/")
            site.build(published=f"{url}/live")
            site.build(published=f"{url}/not-yet")
        finally:
            server.shutdown()
    assert proposed == []


def test_bad_options_are_named(site, fails):
    fails("The option 'protect'", protect=3)
    fails("'chat_url' and 'chat_model'", chat_model="any")
    fails("not a class of edit", keep="commas")


def test_a_mistyped_pattern_is_named(key, tmp_path, caplog):
    caplog.set_level("INFO", "mkdocs")
    MkDocsSite(tmp_path).build(exclude=["legal", "draft"])
    assert "'draft' under 'exclude' matches no" in caplog.text and "'legal'" not in caplog.text


def test_serving_records_nothing(key, tmp_path):
    (site := MkDocsSite(tmp_path)).build(command="serve")
    assert site.read("guide")[:6] == prose("guide")
    with open_ledger(key) as ledger:
        assert len(ledger) == 0


def test_the_search_index_of_mkdocs_holds_no_original(key, tmp_path):
    (site := MkDocsSite(tmp_path)).build()
    index = (site.out / "search/search_index.json").read_text()
    assert all(text in index for text in site.read("guide"))


@pytest.mark.parametrize("builder", ["dirhtml", "singlehtml"])
def test_other_sphinx_builders_in_parallel(key, tmp_path, builder):
    (site := SphinxSite(tmp_path)).build(builder, parallel=2)
    with open_ledger(key) as ledger:
        published = [ledger.trace(text)[0].record.published for text in prose("index")]
    assert site.read("index")[:6] == published != prose("index")
