"""Finding English lists whose order means nothing, and offering their other orders."""

from ward_plugins.mark.edit.local.lists.slots import list_slots

__all__ = ["list_slots"]
