"""The MkDocs plugin `ward`."""

from pathlib import Path

from jinja2 import Environment
from mkdocs.config.base import BaseConfigOption, LegacyConfig
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.plugins import BasePlugin, event_priority, get_plugin_logger
from mkdocs.structure.files import Files

from ward_plugins.sites.build import Page, SiteBuild, SiteOptions, failing_with

_log = get_plugin_logger("ward")


class WardPlugin(BasePlugin[LegacyConfig]):  # type: ignore[no-untyped-call]
    """Marks the pages of `mkdocs build` and `mkdocs gh-deploy`."""

    config_scheme = tuple((name, BaseConfigOption[object]()) for name in SiteOptions.model_fields)
    _is_preview = False
    _build: SiteBuild | None = None

    def on_startup(self, *, command: str, dirty: bool) -> None:
        # Every saved draft would be recorded as published.
        self._is_preview = command == "serve"

    def on_pre_build(self, *, config: MkDocsConfig) -> None:
        self._build = None  # MkDocs keeps one instance for all the builds of a process.
        if not self._is_preview:
            root = Path(config.config_file_path or "mkdocs.yml").resolve().parent
            with failing_with(PluginError):
                self._build = SiteBuild(self.config, root, Path(config.site_dir))

    # Every page is rendered by now, and neither written nor indexed. Late, so that other plugins
    # have resolved their references.
    @event_priority(-90)
    def on_env(self, env: Environment, /, *, config: MkDocsConfig, files: Files) -> None:
        if self._build is None:
            return
        pages = [
            file.page for file in files.documentation_pages() if file.page and file.page.content
        ]
        bodies = [
            Page(p.file.src_uri, p.content or "", p.title, p.canonical_url, p.meta) for p in pages
        ]
        with failing_with(PluginError):
            marked = self._build.mark(bodies)
        for page, each in zip(pages, marked, strict=True):
            page.content = each.text
        for line in self._build.summary(marked):
            _log.info(line)

    def on_post_build(self, *, config: MkDocsConfig) -> None:
        if self._build:
            with failing_with(PluginError):
                self._build.publish(config.site_url)
