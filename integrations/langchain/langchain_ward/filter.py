"""Keep opted-out documents out of a LangChain index."""

from collections.abc import Sequence
from typing import Any

from langchain_core.documents import BaseDocumentTransformer, Document

from ward_plugins.owner.opening import PathLike
from ward_plugins.scan import Finding
from ward_plugins.scan.owners import OwnerSources
from ward_plugins.scan.screening import DEFAULT_ALPHA, Action, Screen


class OptOutFilter(BaseDocumentTransformer):
    """Drops or tags the documents or chunks of owners who opted out.

    With catalogues it works before or after the splitter. A mark alone needs whole documents.
    `dropped` lists the finding behind each text that this object has dropped.

    Args:
        owners: Notices and catalogues, as for `scan_index`.
        action: "auto" drops for owners of verified origin and tags for others, "drop" drops for
            both, and "tag" never drops. What a scan would set apart is only ever tagged.
        alpha: The highest chance of finding a mark in any one unmarked text.
        policy: The provider's policy file, as for `scan_index`.
        allow: The older name of `policy`.
        record: A JSONL file that gains a line for each dropped text, also from worker processes.
        use_home: Also use the notices, catalogues and keys in WARD_HOME.
        download_tokenizers: Fetch from Hugging Face the tokenizers that notices name.
    """

    def __init__(
        self,
        owners: OwnerSources = None,
        *,
        action: Action = "auto",
        alpha: float = DEFAULT_ALPHA,
        policy: PathLike | None = None,
        allow: PathLike | None = None,
        record: PathLike | None = None,
        use_home: bool = True,
        download_tokenizers: bool = False,
    ) -> None:
        self._screen = Screen.load(
            owners,
            action=action,
            alpha=alpha,
            policy=policy,
            allow=allow,
            record=record,
            use_home=use_home,
            download_tokenizers=download_tokenizers,
        )
        self.dropped: list[Finding] = []

    def transform_documents(self, documents: Sequence[Document], **kwargs: Any) -> list[Document]:
        documents = list(documents)
        verdicts = self._screen.judge((each.page_content, each) for each in documents)
        self.dropped += [each.dropped for each in verdicts if each.dropped]
        return [
            each.model_copy(update={"metadata": {**each.metadata, **(verdict.tags or {})}})
            for each, verdict in zip(documents, verdicts, strict=True)
            if not verdict.dropped
        ]
