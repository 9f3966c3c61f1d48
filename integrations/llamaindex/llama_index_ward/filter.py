"""Keep opted-out documents out of a LlamaIndex index."""

import asyncio
from collections.abc import Sequence
from typing import Any

from llama_index.core.schema import BaseNode, MetadataMode, TransformComponent
from pydantic import BaseModel, ConfigDict, PrivateAttr

from ward_plugins.owner.opening import PathLike
from ward_plugins.scan import Finding
from ward_plugins.scan.owners import OwnerSources
from ward_plugins.scan.screening import DEFAULT_ALPHA, TAGS, Action, Screen


class OptOutFilter(TransformComponent):
    """Drops or tags the documents or chunks of owners who opted out.

    With catalogues it works before or after the splitter. A mark alone needs whole documents.
    `dropped` lists the finding behind each text that this object has dropped. Tags are hidden
    from the embedding and the LLM.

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

    model_config = ConfigDict(extra="forbid")

    _screen: Screen = PrivateAttr()
    _dropped: list[Finding] = PrivateAttr(default_factory=list)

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
        super().__init__()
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

    @property
    def dropped(self) -> list[Finding]:
        return self._dropped

    @classmethod
    def class_name(cls) -> str:
        return "OptOutFilter"

    def __call__(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[BaseNode]:
        nodes = list(nodes)
        verdicts = self._screen.judge((n.get_content(MetadataMode.NONE), n) for n in nodes)
        self._dropped += [each.dropped for each in verdicts if each.dropped]
        return [
            _tagged(node, verdict.tags) if verdict.tags else node
            for node, verdict in zip(nodes, verdicts, strict=True)
            if not verdict.dropped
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
