"""From an index's chunks to whole documents."""
