"""Canaries: harmless invented pages on the owner's subjects, whose names are draws."""

from ward_plugins.mark.canaries.making import Canary, make_canaries

__all__ = ["Canary", "make_canaries"]
