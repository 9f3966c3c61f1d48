"""Text, Markdown and HTML files, each read whole as one chunk."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ward_plugins.errors import WardError
from ward_plugins.files import replacing
from ward_plugins.scan.stores.base import Collection, Editor, Row, Skip, Store

SUFFIXES = frozenset(
    (".txt", ".text", ".md", ".markdown", ".mdx", ".rst", ".adoc", ".html", ".htm", ".xhtml")
)
MAX_BYTES = 64 << 20


def text_store(folder: Path, names: Sequence[str], editor: Editor) -> Store:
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

    return Store("text", [Collection(None, rows, len(names), editor=editor)])


class WholeFileEditor(Editor):
    """A chunk is a file, and its id is the file's path within `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def export(self, rows: Sequence[Row]) -> Iterator[Any]:
        for row in rows:
            path = self._path(str(row.id))
            yield {"name": row.id, "mode": path.stat().st_mode, "content": path.read_bytes()}

    def delete(self, rows: Sequence[Row]) -> None:
        for row in rows:
            self._path(str(row.id)).unlink()

    def restore(self, saved: Sequence[Any]) -> None:
        for each in saved:
            if (path := self._path(each["name"])).exists():
                raise WardError(f"{path} exists and is never replaced. Move it away first.")
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft:
                draft.write_bytes(each["content"])
                draft.chmod(each["mode"] & 0o777)

    def _path(self, name: str) -> Path:
        path = self._folder.resolve() / name
        if path.resolve() != path or not path.is_relative_to(self._folder.resolve()):
            raise WardError(f"{name!r} leads out of {self._folder} by a link. Delete it by hand.")
        return path
