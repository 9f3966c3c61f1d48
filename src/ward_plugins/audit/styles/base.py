"""What an audit asks of a style of question."""

from collections.abc import Callable
from dataclasses import dataclass

from ward_plugins.audit.spec import QuestionSpec
from ward_plugins.core.alignment import Place
from ward_plugins.core.bets import Bet, Reading


@dataclass(frozen=True)
class Style:
    """One way to ask about a passage. No part of it is ever given a draw."""

    name: str
    write: Callable[[QuestionSpec], str]
    """The question, without a language model."""
    prompt: Callable[[QuestionSpec], str] | None = None
    """Asks the owner's language model, if there is one, for a better question."""
    ending: str = ""
    """Follows the question, whoever wrote it."""
    suits: Callable[[QuestionSpec], bool] = bool
    """Whether an audit that steers may use it for a passage. By default, always."""
    hoped_nats: float = 2.0
    """The evidence to expect of one answer, until the target has shown otherwise."""
    patience: float = 1.0
    """How many answers that hope counts for."""
    probing: bool = True
    """It asks about the sources themselves, which some targets always decline to discuss."""
    reader: tuple[Callable[[str, tuple[Place, ...], str], Reading], Bet] | None = None
    """Reads (original, slots, answer), where answers are not prose. It is part of the scoring, so
    once released it may never change."""
    order_bet: Bet | None = None
    """For answers that keep lists in order more reliably than prose does. It too is scoring."""
