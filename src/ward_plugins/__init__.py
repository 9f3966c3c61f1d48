"""Prove that a RAG system uses your documents, or find opted-out ones in your index."""

import lazy_loader

__version__ = "0.2.0"

# Names are listed in __init__.pyi and imported on first use, so each job loads only what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
