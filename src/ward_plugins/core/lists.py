"""Slots whose options are the same listed items in different orders.

They are recognised from their options alone, so records need no field for it. Evidence is rescored
with these rules, which belong to version 2 of the scoring.
"""

import re
from functools import lru_cache
from typing import NamedTuple

SEPARATOR = re.compile(r",?\s+(?:and|or)\s+|,\s+")


class Listing(NamedTuple):
    items: tuple[str, ...]
    """As the original spells and orders them."""
    ranks: tuple[tuple[int, ...], ...]
    """For each option, the place that it gives each item."""


@lru_cache(maxsize=4096)
def as_listing(options: tuple[str, ...]) -> Listing | None:
    """None unless every option is a reordering of the first, and just as long."""
    items = SEPARATOR.split(options[0])
    folded = [item.lower() for item in items]
    orders = [SEPARATOR.split(option.lower()) for option in options]
    if (
        len(set(folded)) < max(len(items), 2)
        or any(len(option) != len(options[0]) for option in options)
        or any(sorted(order) != sorted(folded) for order in orders)
    ):
        return None
    return Listing(tuple(items), tuple(tuple(map(order.index, folded)) for order in orders))
