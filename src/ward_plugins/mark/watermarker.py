"""Marking documents from Python. The transformers and ward-mark are thin layers over this."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ward_plugins.documents import Document, Format, Scope, named_document
from ward_plugins.errors import WardError
from ward_plugins.mark.base import Marker
from ward_plugins.mark.batch import MarkingRun, Settings
from ward_plugins.mark.edit.marker import EditMarker
from ward_plugins.mark.edit.review import note_late_changes, write_review_sheet
from ward_plugins.mark.protection import Protected, Protection
from ward_plugins.mark.results import MarkedDocument
from ward_plugins.mark.style import HouseStyle
from ward_plugins.mark.terms import OwnTerms
from ward_plugins.owner.keys import Key, load_key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.ledger.documents import now
from ward_plugins.owner.opening import PathLike, open_ledger


class Watermarker:
    """Marks documents under one key. Threads can share it, and it can be pickled.

    All that one Watermarker marks is one run, which an audit of any of it covers whole.

    Args:
        key: A key or its name. Optional if WARD_KEY is set or there is only one.
        ledger: The ledger's file, if it is neither WARD_LEDGER nor the key's own.
        marker: How to mark. By default, light edits from the built-in lexicon.
        protect: Terms and compiled patterns that must stay as written.
        style: The classes of edit to do without, and whether to learn the documents' own terms.
        scope: Which documents, and which parts of a page, may be marked.
        progress: Whether to show progress on stderr.
    """

    def __init__(
        self,
        *,
        key: str | Key | None = None,
        ledger: PathLike | None = None,
        marker: Marker | None = None,
        protect: Protected | Iterable[Protected] = (),
        style: HouseStyle | None = None,
        scope: Scope | None = None,
        progress: bool = True,
    ) -> None:
        if not isinstance(marker, Marker | None):
            raise WardError("marker must be an EditMarker(...) or a ParaphraseMarker(...).")
        if not isinstance(style, HouseStyle | None):
            raise WardError("style must be a HouseStyle(...).")
        if not isinstance(scope, Scope | None):
            raise WardError("scope must be a Scope(...).")
        self._settings = Settings(
            marker or EditMarker(), Protection(protect), style or HouseStyle(), scope or Scope()
        )
        self._progress = progress
        self._started = now()
        self._corpus: Callable[[], Iterable[Document]] | None = None
        self._terms: OwnTerms | None = None
        self._key = load_key(key)
        with open_ledger(self._key, ledger) as opened:
            self._ledger = opened.path.resolve()

    def __repr__(self) -> str:
        """Everything that decides the output, and no secret."""
        settings = (f"{name}={value!r}" for name, value in vars(self._settings).items())
        return f"Watermarker(key={self._key.name}:{self._key.fingerprint}, {', '.join(settings)})"

    def learn_terms_from(self, corpus: Callable[[], Iterable[Document]]) -> None:
        """Learn the owner's terms from a whole corpus that is marked a few documents at a time.

        Otherwise each call learns from its own documents. `corpus` returns the documents, and is
        called only once there is a new passage.
        """
        self._corpus, self._terms = corpus, None

    def mark(
        self, documents: Iterable[str | Document], *, format: Format | None = None
    ) -> list[MarkedDocument]:
        """The documents as they should be published, after their records are committed.

        Strings among `documents` are read as `format`: by default HTML if they plainly are, and
        else Markdown.
        """
        with open_ledger(self._key, self._ledger) as ledger:
            marked = self._mark(_as_documents(documents, format), ledger, self._key)
        return note_late_changes(self._settings.marker, marked)

    def preview(
        self, documents: Iterable[str | Document], *, format: Format | None = None
    ) -> list[MarkedDocument]:
        """What marking could look like. New passages are drawn under a throwaway key and nothing
        is recorded, so the result must not be published."""
        with self._scratch_ledger() as ledger:
            return self._mark(_as_documents(documents, format), ledger, Key.generate("preview"))

    def export_options(
        self, documents: Iterable[str | Document], path: PathLike, *, format: Format | None = None
    ) -> int:
        """Write the options of new passages to a CSV sheet for an editor, and count them.

        Nothing is drawn. Mark afterwards with `EditMarker(ReviewedOptions(path))`.
        """
        if not isinstance(self._settings.marker, EditMarker):
            raise WardError("Only the edit marker has options to review.")
        if Path(path).exists():
            raise WardError(f"{path} exists, and may hold an editor's work. Name another file.")
        previews = self.preview(documents, format=format)
        with open_ledger(self._key, self._ledger) as ledger:
            return write_review_sheet(Path(path), previews, ledger)

    def _mark(
        self, documents: list[Document], ledger: Ledger, drawing_key: Key
    ) -> list[MarkedDocument]:
        settings = self._settings
        run = MarkingRun(settings, self._key, ledger, drawing_key, self._progress, self._started)

        def corpus_terms() -> OwnTerms | None:
            if self._corpus and not self._terms:
                self._terms = run.learn_terms(self._corpus())
            return self._terms

        return run.mark(documents, corpus_terms)

    @contextmanager
    def _scratch_ledger(self) -> Iterator[Ledger]:
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder) / "ledger.sqlite"
            with open_ledger(self._key, self._ledger) as real:
                real.copy_to(copy)
            with Ledger(copy) as scratch:
                yield scratch


def _as_documents(documents: Iterable[str | Document], format: Format | None) -> list[Document]:
    if isinstance(documents, str | Document):
        raise WardError("Pass a list of documents, even if there is only one.")
    converted = []
    for number, item in enumerate(documents):
        if isinstance(item, str):
            item = named_document(item, number, format)
        elif not isinstance(item, Document):
            raise WardError(
                f"Document {number} is a {type(item).__name__}. Pass strings, or use the "
                "WatermarkTransformer of langchain_ward or llama_index_ward."
            )
        converted.append(item)
    return converted
