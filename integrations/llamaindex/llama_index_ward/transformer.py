"""Marking nodes in a LlamaIndex ingestion pipeline."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import Any

from llama_index.core.schema import BaseNode, MetadataMode, TextNode, TransformComponent
from pydantic import PrivateAttr

from ward_plugins.documents import Document, Format, named_document
from ward_plugins.mark.base import Marker
from ward_plugins.mark.protection import Protected
from ward_plugins.mark.watermarker import Watermarker
from ward_plugins.owner.keys import Key
from ward_plugins.owner.opening import PathLike


class WatermarkTransformer(TransformComponent):
    """Returns marked copies of nodes, with their ids and metadata. List it before the splitter.

    The arguments are those of `ward_plugins.Watermarker`. Without `format`, a node is read by
    the ending of its file name, or else by its content.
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
        format: Format | None = None,
        progress: bool = True,
    ) -> None:
        watermarker = Watermarker(
            key=key, ledger=ledger, marker=marker, protect=protect, progress=progress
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
        name = node.metadata.get("file_path") or node.metadata.get("file_name") or node.id_
        return named_document(node.get_content(MetadataMode.NONE), name, self.format, node.metadata)
