"""Keep opted-out documents out of a LlamaIndex index."""

import asyncio
from collections.abc import Sequence
from typing import Any

from llama_index.core.schema import BaseNode, MetadataMode, TransformComponent
from pydantic import BaseModel, ConfigDict, PrivateAttr

from ward_plugins.owner.opening import PathLike
from ward_plugins.scan.owners import OwnerSources
from ward_plugins.scan.screening import DEFAULT_ALPHA, TAGS, Action, Screen


class OptOutFilter(TransformComponent):
    """Drops or tags documents that carry a known owner's mark. Put it before the splitter.

    `action="auto"` drops for notices of verified origin and tags for others; "drop" drops for
    both; "tag" never drops. A document outside its notice's scope is only ever tagged. `alpha`
    bounds the chance that any one unmarked document is dropped or tagged. The other arguments
    are those of `scan_index`. Tags are hidden from the embedding and the LLM.
    """

    model_config = ConfigDict(extra="forbid")

    _screen: Screen = PrivateAttr()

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
        super().__init__()
        self._screen = Screen.load(owners, action, alpha, allow, use_home, download_tokenizers)

    @classmethod
    def class_name(cls) -> str:
        return "OptOutFilter"

    def __call__(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[BaseNode]:
        nodes = list(nodes)
        verdicts = self._screen.judge((n.get_content(MetadataMode.NONE), n) for n in nodes)
        return [
            _tagged(node, verdict.tags) if verdict.tags else node
            for node, verdict in zip(nodes, verdicts, strict=True)
            if not verdict.drop
        ]

    async def acall(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[BaseNode]:
        return await asyncio.to_thread(self, nodes)

    def to_dict(self, **kwargs: Any) -> dict[str, Any]:
        # The pipeline's cache is keyed on this, and must miss once a notice or allowance changes.
        return {**super().to_dict(**kwargs), "fingerprint": self._screen.fingerprint()}

    # LlamaIndex unpickles by calling __init__, which would leave workers with default settings.
    def __getstate__(self) -> dict[str, Any]:
        return BaseModel.__getstate__(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        BaseModel.__setstate__(self, state)


def _tagged(node: BaseNode, tags: dict[str, str | float]) -> BaseNode:
    copy = node.model_copy(deep=True)
    copy.metadata.update(tags)
    for hidden in (copy.excluded_embed_metadata_keys, copy.excluded_llm_metadata_keys):
        hidden += [tag for tag in TAGS if tag not in hidden]
    return copy
