"""Marking nodes in a LlamaIndex ingestion pipeline."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import Any

from llama_index.core.schema import BaseNode, MetadataMode, TextNode, TransformComponent
from pydantic import PrivateAttr

from ward_plugins.documents import Document, Format, Scope, named_document
from ward_plugins.mark.base import Marker
from ward_plugins.mark.protection import Protected
from ward_plugins.mark.style import HouseStyle
from ward_plugins.mark.watermarker import Watermarker
from ward_plugins.owner.keys import Key
from ward_plugins.owner.opening import PathLike

_NAMES = ("file_path", "file_name", "url", "source")


class WatermarkTransformer(TransformComponent):
    """Returns marked copies of nodes, with their ids and metadata. List it before the splitter.

    Args:
        key: A key or its name. Optional if WARD_KEY is set or there is only one.
        ledger: The ledger's file, if it is neither WARD_LEDGER nor the key's own.
        marker: How to mark. By default, light edits from the built-in lexicon.
        protect: Terms and compiled patterns that must stay as written.
        style: The classes of edit to do without, and whether to learn the documents' own terms.
        scope: Which documents, and which parts of a web page, may be marked.
        format: "text", "markdown", "html" or "rst". By default it is told from the ending of
            a node's file name, or else from the content.
        progress: Whether to show progress on stderr.
    """

    settings: str
    """The key's fingerprint and whatever else decides the output. Pipelines key their cache by
    the public fields, so the secret stays out of them."""
    format: Format | None
    _watermarker: Watermarker = PrivateAttr()

    def __init__(
        self,
        key: str | Key | None = None,
        *,
        ledger: PathLike | None = None,
        marker: Marker | None = None,
        protect: Protected | Iterable[Protected] = (),
        style: HouseStyle | None = None,
        scope: Scope | None = None,
        format: Format | None = None,
        progress: bool = True,
    ) -> None:
        watermarker = Watermarker(
            key=key,
            ledger=ledger,
            marker=marker,
            protect=protect,
            style=style,
            scope=scope,
            progress=progress,
        )
        self.__setstate__({"watermarker": watermarker, "format": format})

    @classmethod
    def class_name(cls) -> str:
        return "WardWatermarkTransformer"

    # The inherited pair would rebuild a worker's copy from public fields, with the default key.
    def __getstate__(self) -> dict[str, Any]:
        return {"watermarker": self._watermarker, "format": self.format}

    def __setstate__(self, state: dict[str, Any]) -> None:
        fields: dict[str, Any] = {"settings": repr(state["watermarker"]), "format": state["format"]}
        super().__init__(**fields)
        self._watermarker = state["watermarker"]

    def __call__(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[BaseNode]:
        copies = [node.model_copy(deep=True) for node in nodes]
        inputs = [self._read(copy) for copy in copies]
        for copy, given, marked in zip(copies, inputs, self._watermarker.mark(inputs), strict=True):
            if marked.text != given.text:
                copy.set_content(marked.text)
                # Both describe the text as it was.
                copy.embedding = None
                if isinstance(copy, TextNode):
                    copy.start_char_idx = copy.end_char_idx = None
        return copies

    async def acall(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[BaseNode]:
        return await asyncio.to_thread(self, nodes)

    def _read(self, node: BaseNode) -> Document:
        name = next(filter(None, map(node.metadata.get, _NAMES)), node.id_)
        return named_document(node.get_content(MetadataMode.NONE), name, self.format, node.metadata)
