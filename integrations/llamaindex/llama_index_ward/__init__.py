"""Ward for LlamaIndex."""

from typing import TYPE_CHECKING

from ward_plugins.errors import require_extra
from ward_plugins.exports import lazy_exports

require_extra("llamaindex", "llama_index")

if TYPE_CHECKING:
    from llama_index_ward.filter import OptOutFilter
    from llama_index_ward.transformer import WatermarkTransformer
    from ward_plugins.audit import WardAuditor

__all__ = ["OptOutFilter", "WardAuditor", "WatermarkTransformer"]

__getattr__ = lazy_exports(
    __name__,
    {
        "OptOutFilter": "llama_index_ward.filter",
        "WardAuditor": "ward_plugins.audit",
        "WatermarkTransformer": "llama_index_ward.transformer",
    },
)
