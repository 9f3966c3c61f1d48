"""Ward for LangChain."""

from typing import TYPE_CHECKING

from ward_plugins.errors import require_extra
from ward_plugins.exports import lazy_exports

require_extra("langchain", "langchain_core")

if TYPE_CHECKING:
    from langchain_ward.filter import OptOutFilter
    from langchain_ward.transformer import WatermarkTransformer
    from ward_plugins.audit import WardAuditor

__all__ = ["OptOutFilter", "WardAuditor", "WatermarkTransformer"]

__getattr__ = lazy_exports(
    __name__,
    {
        "OptOutFilter": "langchain_ward.filter",
        "WardAuditor": "ward_plugins.audit",
        "WatermarkTransformer": "langchain_ward.transformer",
    },
)
