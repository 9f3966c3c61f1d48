"""Fills in the pages of the manual that are generated when the site is built."""

import re
import tomllib
from importlib import import_module
from pathlib import Path

import typer
from typer.cli import get_docs_for_click

import ward_plugins

ROOT = Path(__file__).parents[1]


def front_page() -> str:
    """The README, with its links as seen from docs/. Those that leave the manual become text."""
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    return re.sub(r"\[([^\]]*)\]\((?!docs/|https:)[^)]*\)", r"\1", text).replace("](docs/", "](")


def commands() -> str:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    sections = []
    for name, entry in project["scripts"].items():
        command = typer.main.get_command(import_module(entry.partition(":")[0]).app)
        sections.append(
            get_docs_for_click(obj=command, ctx=typer.Context(command), indent=1, name=name)
        )
    return "\n".join(sections)


def api() -> str:
    names = [f"ward_plugins.{name}" for name in ward_plugins.__all__]
    for package in ("langchain_ward", "llama_index_ward"):
        names += [f"{package}.transformer.WatermarkTransformer", f"{package}.filter.OptOutFilter"]
    return "\n\n".join(f"::: {_defined_at(name)}" for name in names)


def _defined_at(name: str) -> str:
    module, _, attribute = name.rpartition(".")
    return f"{getattr(import_module(module), attribute).__module__}.{attribute}"


_GENERATED = {"index.md": front_page, "commands.md": commands, "api.md": api}


def on_page_markdown(markdown: str, *, page, **_) -> str:
    """A generated page keeps its heading, and loses the note that stands in for its text."""
    if generate := _GENERATED.get(page.file.src_uri):
        heading = "" if page.is_homepage else markdown.partition("\n")[0]
        return f"{heading}\n\n{generate()}"
    return markdown
