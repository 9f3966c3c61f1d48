"""The opt-outs that publishers already use, TDMRep and RSL, as they bear on a RAG index."""

from ward_plugins.notices.declared.rsl import read_rsl
from ward_plugins.notices.declared.rules import Declaration, DeclaredRules
from ward_plugins.notices.declared.tdmrep import read_tdmrep

__all__ = ["Declaration", "DeclaredRules", "read_rsl", "read_tdmrep"]
