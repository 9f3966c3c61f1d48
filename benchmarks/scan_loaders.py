"""Articles published as web pages and PDFs, and read back by both frameworks' own loaders.

LlamaIndex's readers pin older versions of pandas and pypdf than they need, so install them with
`pip install --no-deps llama-index-readers-file`.
"""

import re
import tempfile
from collections.abc import Callable
from functools import cache
from html import escape
from pathlib import Path

from benchmarks.harness.cache import cached

BANNER = (
    "We and our partners use cookies and similar technologies to store and access information on "
    "your device, to measure how our pages are read and to show you advertising that may interest "
    "you. By choosing Accept you agree to all of these uses. You can withdraw your consent at any "
    "time under Privacy settings, at the foot of every page."
)
FOOTER = (
    "All rights reserved. No part of this publication may be reproduced, stored in a retrieval "
    "system or transmitted in any form or by any means without the prior written permission of the "
    "publisher. The content is provided as it is, without warranty of any kind, whether express or "
    "implied, and the publisher accepts no liability for any loss that arises from its use. Views "
    "expressed are those of the authors. Links to other sites are given for convenience only and "
    "do not imply endorsement. Write to the readers' editor to ask for a correction."
)
MENU = ("Home", "World", "Business", "Science", "Culture", "Sport", "Subscribe", "Sign in")


def web_page(text: str) -> str:
    """Every site has the same banner and footer, in plain divs that give no hint of it."""
    blocks = [block.strip() for block in re.split(r"\n\s*\n", text) if block.strip()]
    body = "\n".join(
        f"<h2>{escape(block.strip('#* '))}</h2>"
        if len(block) < 120 and not block.endswith(".")
        else "<p>" + re.sub(r"\*\*(.+?)\*\*", r"<b>\1</b>", escape(block)) + "</p>"
        for block in blocks
    )
    menu = " ".join(f'<a href="/{item}">{item}</a>' for item in MENU)
    return (
        '<!doctype html><html><head><meta charset="utf-8"><title>News</title></head><body>\n'
        f"<div>{menu}</div>\n<div>{BANNER}</div>\n{body}\n<div>{FOOTER}</div></body></html>"
    )


def pdf_file(text: str) -> bytes:
    """Justified and hyphenated in a narrow column, with a running foot on each page."""
    from fpdf import FPDF

    class Paper(FPDF):
        def footer(self) -> None:
            self.set_y(-15)
            self.cell(text=f"Page {self.page_no()}")

    paper = Paper()
    paper.core_fonts_encoding = "cp1252"
    paper.set_font("Times", size=11)
    paper.add_page()
    breakable = re.sub(r"[A-Za-z]{7,}", lambda word: _syllables(word[0]), f"{text}\n\n{FOOTER}")
    paper.multi_cell(110, 5, breakable.encode("cp1252", "replace").decode("cp1252"))
    return bytes(paper.output())


@cache
def _syllables(word: str) -> str:
    import pyphen

    return pyphen.Pyphen(lang="en_US", left=3, right=3).inserted(word, "\u00ad")


def _langchain_html(path: Path) -> list[str]:
    from langchain_community.document_loaders import BSHTMLLoader

    loader = BSHTMLLoader(path, "utf-8", {"features": "html.parser"})
    return [each.page_content for each in loader.load()]


def _langchain_pdf(path: Path) -> list[str]:
    from langchain_community.document_loaders import PyPDFLoader

    return [each.page_content for each in PyPDFLoader(path).load()]


def _llamaindex_html(path: Path) -> list[str]:
    from llama_index.readers.file import HTMLTagReader

    return [each.text for each in HTMLTagReader("body").load_data(path)]


def _llamaindex_pdf(path: Path) -> list[str]:
    from llama_index.readers.file import PDFReader

    return [each.text for each in PDFReader().load_data(path)]


LOADERS = {
    "html": {"langchain": _langchain_html, "llamaindex": _llamaindex_html},
    "pdf": {"langchain": _langchain_pdf, "llamaindex": _llamaindex_pdf},
}


def loaded(texts: list[str], kind: str) -> list[dict[str, list[str]]]:
    """For each text, the documents that each framework's loader makes of its page or PDF."""

    def load(batch: list[str]) -> list[dict[str, list[str]]]:
        found = []
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / f"article.{kind}"
            for text in batch:
                path.write_bytes(pdf_file(text) if kind == "pdf" else web_page(text).encode())
                found.append({name: loader(path) for name, loader in LOADERS[kind].items()})
        return found

    return cached("scan_loaders", kind, texts, load, 20)


def splitters(framework: str) -> dict[str, Callable[[str], list[str]]]:
    """Sized for chunks of a little over 80 words, with no overlap to tie them together."""
    import langchain_text_splitters as langchain
    from llama_index.core import node_parser
    from llama_index.core.utils import get_tokenizer

    get_tokenizer()  # loads the vocabulary that LlamaIndex ships, so that tiktoken needs no network
    tokens = {"chunk_size": 128, "chunk_overlap": 0}
    chosen = {
        "langchain": {
            "recursive": langchain.RecursiveCharacterTextSplitter(chunk_size=650, chunk_overlap=0),
            "token": langchain.TokenTextSplitter("cl100k_base", **tokens),
        },
        "llamaindex": {
            "sentence": node_parser.SentenceSplitter(**tokens),
            "token": node_parser.TokenTextSplitter(**tokens),
        },
    }
    return {name: splitter.split_text for name, splitter in chosen[framework].items()}
