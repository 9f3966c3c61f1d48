"""Units, windows, colours, draws and tests. No I/O and no torch."""
