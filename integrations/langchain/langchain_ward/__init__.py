"""Ward for LangChain."""

import lazy_loader

from ward_plugins.errors import require_extra

require_extra("langchain", "langchain_core")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
