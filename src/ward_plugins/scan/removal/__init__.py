"""Delete the chunks that a scan listed, and put them back."""

from ward_plugins.scan.removal.remover import Removal, remove_chunks

__all__ = ["Removal", "remove_chunks"]
