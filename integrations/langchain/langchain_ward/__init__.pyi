from .auditor import WardAuditor
from .filter import OptOutFilter
from .transformer import WatermarkTransformer

__all__ = ["OptOutFilter", "WardAuditor", "WatermarkTransformer"]
