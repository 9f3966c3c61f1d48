"""Files that hold many documents, in any format that `ward-mark` writes: CSV, feeds and so on."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ward_plugins.documents.base import (
    EmbeddedText,
    FileFormat,
    InputFile,
    NoTextFieldError,
    UnreadableError,
)
from ward_plugins.documents.files import check_text
from ward_plugins.documents.formats import format_of
from ward_plugins.scan.stores import text_files
from ward_plugins.scan.stores.base import Collection, Fields, Row, Skip, Store
from ward_plugins.scan.stores.editing import Refusal
from ward_plugins.scan.stores.records import TEXT
from ward_plugins.scan.stores.rewriting import LineEditor


def open_document_file(path: Path, fields: Fields) -> Store | None:
    if path.suffix.lower() in text_files.SUFFIXES or not path.is_file():
        return None
    if (format := format_of(path)) is None:
        return None
    file = text_files.input_file(path, path.name, fields)
    if format.name == "csv":
        file = file if fields.text else _with_text_column(format, file)
        part = Collection(None, partial(_rows, format, file), editor=_TableEditor(format, file))
        return Store("csv", [part], source_is_id=True)
    with suppress(UnreadableError):  # reported later, with the files that are one document each
        first = next(_documents(format, file), None)
        if first and first.place is not None:
            editor = Refusal(
                f"{path} is an export, not an index. Delete the documents where it was made, and "
                "export it again."
            )
            part = Collection(None, partial(_rows, format, file), editor=editor)
            return Store("export", [part], source_is_id=True)
    return None


def _with_text_column(format: FileFormat, file: InputFile) -> InputFile:
    for name in TEXT:
        candidate = replace(file, text_field=name)
        try:
            next(_documents(format, candidate), None)
        except NoTextFieldError:
            continue
        except UnreadableError:
            pass
        return candidate
    return file


def _rows(format: FileFormat, file: InputFile) -> Iterator[Row | Skip]:
    try:
        for part in _documents(format, file):
            check_text(part, file)
            named = {file.id_field: part.id.strip(), "source": part.source.strip()}
            record = {**part.fields, **{name: value for name, value in named.items() if value}}
            record[file.text_field] = part.text
            yield Row(record, None, f"{file.name}:{part.place}", part.place)
    except NoTextFieldError as error:
        yield Skip(f"records with no text in {error}", (file.name,))
    except UnreadableError as error:
        yield Skip(f"all or the rest of a file ({error})", (file.name,))


def _documents(format: FileFormat, file: InputFile) -> Iterator[EmbeddedText]:
    return (part for part in format.read(file) if isinstance(part, EmbeddedText))


class _TableEditor(LineEditor):
    def __init__(self, format: FileFormat, file: InputFile) -> None:
        super().__init__(file.path)
        self._format, self._file = format, file
        self.encoding = file.encoding

    def records(self) -> Iterator[tuple[object, str]]:
        # A row with a document comes in three parts: before its text cell, the cell, and after.
        parts = self._format.read(self._file)
        before = f"{next(parts)!s}{next(parts)!s}"  # any byte order mark, and the first row
        for part in parts:
            if isinstance(part, EmbeddedText):
                yield part.place, f"{before}{part.spelling!s}{next(parts)!s}"
                before = ""
            else:
                if before:
                    yield None, before
                before = str(part)
        if before:
            yield None, before
