"""Files that are one document each, such as text, HTML and Word files, read whole as one chunk."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ward_plugins.documents.base import EmbeddedText, InputFile, UnreadableError
from ward_plugins.documents.files import Entry, ReadSettings
from ward_plugins.documents.formats import format_of
from ward_plugins.errors import WardError
from ward_plugins.files import replacing
from ward_plugins.scan.stores.base import Collection, Editor, Fields, Row, Skip, Store

SUFFIXES = frozenset(
    (".txt", ".text", ".md", ".markdown", ".mdx", ".rst", ".adoc", ".html", ".htm", ".xhtml")
)
MAX_BYTES = 64 << 20


def is_document(path: Path) -> bool:
    return path.is_file() and (path.suffix.lower() in SUFFIXES or format_of(path) is not None)


def input_file(path: Path, name: str, fields: Fields) -> InputFile:
    settings = ReadSettings(fields.text or "text", fields.id or "id", fields.encoding or "utf-8")
    return settings.file(Entry(path, name))


def text_store(folder: Path, names: Sequence[str], fields: Fields, editor: Editor) -> Store:
    def rows() -> Iterator[Row | Skip]:
        for name in names:
            path = folder / name
            try:
                text = _text(input_file(path, name, fields))
            except UnicodeError:
                encoding = fields.encoding or "UTF-8"
                yield Skip(f"files that are not {encoding}; name theirs with --encoding", (name,))
            except OSError as error:
                yield Skip(f"files that cannot be read ({error.strerror})", (name,))
            except UnreadableError as error:
                yield Skip(str(error).replace(name, "a file"), (name,))
            else:
                yield Row({"text": text, "source": name, "file_path": str(path)}, name)

    return Store("text", [Collection(None, rows, len(names), editor=editor)])


def _text(file: InputFile) -> str:
    if file.path.suffix.lower() not in SUFFIXES and (format := format_of(file.path)):
        return "\n\n".join(p.text for p in format.read(file) if isinstance(p, EmbeddedText))
    if file.path.stat().st_size > MAX_BYTES:
        raise UnreadableError(f"text files over {MAX_BYTES >> 20} MiB; split them")
    text = file.path.read_text(encoding=file.encoding).removeprefix("\ufeff")
    if "\0" in text[:100]:  # UTF-16 without a byte order mark decodes without error
        raise UnicodeError
    return text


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
