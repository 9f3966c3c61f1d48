"""Text, Markdown and HTML files, each read whole as one chunk."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ward_plugins.scan.stores.base import Collection, Row, Skip, Store

SUFFIXES = frozenset(
    (".txt", ".text", ".md", ".markdown", ".mdx", ".rst", ".adoc", ".html", ".htm", ".xhtml")
)
MAX_BYTES = 64 << 20


def text_store(folder: Path, names: Sequence[str]) -> Store:
    def rows() -> Iterator[Row | Skip]:
        for name in names:
            path = folder / name
            try:
                if path.stat().st_size > MAX_BYTES:
                    yield Skip(f"text files over {MAX_BYTES >> 20} MiB; split them", (name,))
                    continue
                text = path.read_text(encoding="utf-8-sig")
            except UnicodeDecodeError:
                yield Skip("files that are not UTF-8", (name,))
            except OSError as error:
                yield Skip(f"files that cannot be read ({error.strerror})", (name,))
            else:
                if "\0" in text[:100]:  # UTF-16 without a byte order mark decodes without error
                    yield Skip("files with NUL bytes, which are not UTF-8 text", (name,))
                else:
                    yield Row({"text": text, "source": name, "file_path": str(path)}, name)

    return Store("text", [Collection(None, rows, len(names))])
