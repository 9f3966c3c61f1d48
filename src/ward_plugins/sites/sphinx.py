"""The Sphinx extension `ward_plugins.sites.sphinx`.

Sphinx writes pages one by one, in several processes, and only those that changed. So each page's
body is kept beside the doctrees, and all of them are marked together when the build ends.
"""

import html
import json
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import ConfigError
from sphinx.util.logging import getLogger
from sphinx.util.typing import ExtensionMetadata

from ward_plugins.core.records import digest
from ward_plugins.files import replacing
from ward_plugins.sites.build import Page, SiteBuild, SiteOptions, failing_with

_BUILDERS = ("html", "dirhtml", "singlehtml")
_log = getLogger(__name__)


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_config_value("ward_enabled", True, "html", bool)
    for name in SiteOptions.model_fields:
        app.add_config_value(f"ward_{name}", None, "html", Any)
    extension = _Extension()
    app.connect("config-inited", _hide_sources)
    app.connect("builder-inited", extension.start)
    app.connect("html-page-context", extension.keep_body, priority=999)
    app.connect("build-finished", extension.finish, priority=100)
    return {
        "version": version("ward-plugins"),
        "parallel_read_safe": True,
        "parallel_write_safe": True,
    }


def _hide_sources(app: Sphinx, config: Config) -> None:
    """The folder _sources would publish every original beside its marked page."""
    if config.ward_enabled:
        config.html_copy_source = False


class _Extension:
    _build: SiteBuild | None = None

    def start(self, app: Sphinx) -> None:
        if app.config.ward_enabled and app.builder.name not in _BUILDERS:
            _log.info("ward: the %s builder's output is not marked", app.builder.name)
        elif app.config.ward_enabled:
            options = {name: app.config[f"ward_{name}"] for name in SiteOptions.model_fields}
            with failing_with(ConfigError):
                self._build = SiteBuild(options, Path(app.confdir), Path(app.outdir))

    def keep_body(
        self, app: Sphinx, name: str, template: str, context: dict[str, Any], doctree: object
    ) -> None:
        if self._build and doctree is not None and context.get("body"):
            page = Page(
                source=app.env.doc2path(name, base=False).as_posix(),
                html=context["body"],
                title=html.unescape(re.sub("<[^>]*>", "", context.get("title", ""))),
                url=context.get("pageurl"),
                fields=context.get("meta") or {},
            )
            path = _kept_at(app, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(page, default=str), encoding="ascii")

    def finish(self, app: Sphinx, failure: Exception | None) -> None:
        if failure or not self._build:
            return
        names = [name for name in sorted(app.env.found_docs) if _kept_at(app, name).is_file()]
        pages = [Page(*json.loads(_kept_at(app, name).read_bytes())) for name in names]
        with failing_with(ConfigError):
            marked = self._build.mark(pages)
            for name, page, each in zip(names, pages, marked, strict=True):
                _replace_body(app, name, page.html, each.text)
            self._build.publish(app.config.html_baseurl)
        for line in self._build.summary(marked):
            _log.info("ward: %s", line)
        if Path(app.doctreedir).is_relative_to(app.outdir):
            _log.info("ward: %s holds the originals, so do not publish it", app.doctreedir)


def _kept_at(app: Sphinx, name: str) -> Path:
    return Path(app.doctreedir, "ward", app.builder.name, f"{digest(name)}.json")


def _replace_body(app: Sphinx, name: str, body: str, marked: str) -> None:
    path = Path(app.builder.get_outfilename(name))  # type: ignore[attr-defined]
    if marked == body or not path.is_file():
        return
    encoding = app.config.html_output_encoding
    written = path.read_text(encoding)
    old, new = (t.encode(encoding, "xmlcharrefreplace").decode(encoding) for t in (body, marked))
    if old in written:
        with replacing(path) as draft:
            draft.write_text(written.replace(old, new), encoding)
    elif new not in written:
        _log.warning(
            "ward: %s is not marked, because the theme or an extension changed its body after "
            "rendering. Build again with -E if that was an earlier build.",
            name,
        )
