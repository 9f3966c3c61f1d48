"""Running products of factors."""

from dataclasses import dataclass, field

from ward_plugins.core import green
from ward_plugins.core.bets import Bet, Echo, Logs, rounded


@dataclass
class Total:
    """One test's totals, over the audit or over a part of it."""

    gamma: float | None = None
    """For a green test."""
    channels: dict[str, tuple[Bet, Logs]] = field(default_factory=dict)
    hits: int = 0
    trials: int = 0
    expected: float = 0.0

    def count(self, hits: int, trials: int, expected: float) -> None:
        self.hits += hits
        self.trials += trials
        self.expected += expected

    def add(self, channel: str, echo: Echo) -> None:
        before = self.channels[channel][1] if channel in self.channels else 0.0
        self.channels[channel] = echo.bet, before + echo.log_factors
        self.count(echo.hits, echo.trials, echo.expected)

    def by_channel(self, *, avoidance: bool = False) -> list[float]:
        return [bet.log_e(logs, avoidance=avoidance) for bet, logs in self.channels.values()]

    @property
    def log_e(self) -> float:
        """No draw is in two channels, so their e-values multiply."""
        if self.gamma is None:
            return rounded(sum(self.by_channel()))
        return float(green.log_e_value(self.hits, self.trials, self.gamma))

    @property
    def is_empty(self) -> bool:
        return not self.trials and not any(logs.any() for _, logs in self.channels.values())


@dataclass(frozen=True)
class StyleRecord:
    """How one style of question has fared."""

    asked: int = 0
    declined: int = 0
    """Refused or, in a probing style, answered without a word on any slot."""
    nats: float = 0.0
