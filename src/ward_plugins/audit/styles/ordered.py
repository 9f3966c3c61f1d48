"""A natural question that also asks for each list in its order.

A model that is told to reword shuffles many lists. Asked not to, it keeps nearly all of them, and
takes that for a matter of layout and no question about its sources.
"""

from ward_plugins.audit.styles import natural
from ward_plugins.audit.styles.base import Style
from ward_plugins.core.bets import Bet

STYLE = Style(
    "ordered",
    natural.write,
    natural.prompt,
    ending=" Keep each list in its original order.",
    suits=lambda spec: bool(spec.lists),
    hoped_nats=1.8,
    probing=False,
    order_bet=Bet((2.0, 0.9, 0.25), (4.5, 0.9, 0.55), (3.0, 0.15, 0.05)),
)
