"""Marking documents in a LangChain ingestion chain."""

from collections.abc import Iterable, Sequence
from typing import Any

from langchain_core.documents import BaseDocumentTransformer, Document

from ward_plugins import documents as stored
from ward_plugins.mark.base import Marker
from ward_plugins.mark.protection import Protected
from ward_plugins.mark.style import HouseStyle
from ward_plugins.mark.watermarker import Watermarker
from ward_plugins.owner.keys import Key
from ward_plugins.owner.opening import PathLike


class WatermarkTransformer(BaseDocumentTransformer):
    """Returns marked copies of documents, with their ids and metadata. Use it before splitting.

    Args:
        key: A key or its name. Optional if WARD_KEY is set or there is only one.
        ledger: The ledger's file, if it is neither WARD_LEDGER nor the key's own.
        marker: How to mark. By default, light edits from the built-in lexicon.
        protect: Terms and compiled patterns that must stay as written.
        style: The classes of edit to do without, and whether to learn the documents' own terms.
        scope: Which documents, and which parts of a web page, may be marked.
        format: "text", "markdown", "html" or "rst". By default it is told from the ending of
            a document's `source`, or else from the content.
        progress: Whether to show progress on stderr.
    """

    def __init__(
        self,
        key: str | Key | None = None,
        *,
        ledger: PathLike | None = None,
        marker: Marker | None = None,
        protect: Protected | Iterable[Protected] = (),
        style: HouseStyle | None = None,
        scope: stored.Scope | None = None,
        format: stored.Format | None = None,
        progress: bool = True,
    ) -> None:
        self._format = format
        self._watermarker = Watermarker(
            key=key,
            ledger=ledger,
            marker=marker,
            protect=protect,
            style=style,
            scope=scope,
            progress=progress,
        )

    def transform_documents(self, documents: Sequence[Document], **kwargs: Any) -> list[Document]:
        copies = [document.model_copy(deep=True) for document in documents]
        inputs = [
            stored.named_document(
                copy.page_content,
                copy.metadata.get("source") or copy.id or number,
                self._format,
                copy.metadata,
            )
            for number, copy in enumerate(copies)
        ]
        for copy, marked in zip(copies, self._watermarker.mark(inputs), strict=True):
            copy.page_content = marked.text
        return copies
