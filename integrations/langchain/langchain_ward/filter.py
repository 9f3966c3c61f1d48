"""Keep opted-out documents out of a LangChain index."""

from collections.abc import Sequence
from typing import Any

from langchain_core.documents import BaseDocumentTransformer, Document

from ward_plugins.owner.opening import PathLike
from ward_plugins.scan.owners import OwnerSources
from ward_plugins.scan.screening import DEFAULT_ALPHA, Action, Screen


class OptOutFilter(BaseDocumentTransformer):
    """Drops or tags documents that carry a known owner's mark. Put it before the splitter.

    `action="auto"` drops for notices of verified origin and tags for others; "drop" drops for
    both; "tag" never drops. A document outside its notice's scope is only ever tagged. `alpha`
    bounds the chance that any one unmarked document is dropped or tagged. The other arguments
    are those of `scan_index`.
    """

    def __init__(
        self,
        owners: OwnerSources = None,
        *,
        action: Action = "auto",
        alpha: float = DEFAULT_ALPHA,
        allow: PathLike | None = None,
        use_home: bool = True,
        download_tokenizers: bool = False,
    ) -> None:
        self._screen = Screen.load(owners, action, alpha, allow, use_home, download_tokenizers)

    def transform_documents(self, documents: Sequence[Document], **kwargs: Any) -> list[Document]:
        documents = list(documents)
        verdicts = self._screen.judge((each.page_content, each) for each in documents)
        return [
            each.model_copy(update={"metadata": {**each.metadata, **(verdict.tags or {})}})
            for each, verdict in zip(documents, verdicts, strict=True)
            if not verdict.drop
        ]
