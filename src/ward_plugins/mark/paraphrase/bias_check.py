"""Checking, on the final text, that the bias reached it."""

import math

import numpy as np

from ward_plugins.core.colours import Palette
from ward_plugins.core.green import z_score
from ward_plugins.core.windows import WindowReader
from ward_plugins.errors import WardError

_DECISIVE_LOG_ODDS = math.log(1e4)
_AMPLE_WINDOWS = 500


class Uptake:
    """Counts green among the windows that rewriting brought in, rejected rewrites included."""

    def __init__(self, reader: WindowReader, palette: Palette, delta: float) -> None:
        self._reader = reader
        self._palette = palette
        self._windows = self._new = self._green = 0
        self._gamma = gamma = reader.scheme.gamma
        # A model with a free choice would reach `ideal`. Any working one gets a quarter of the way.
        ideal = gamma / (gamma + (1 - gamma) * math.exp(-delta))
        self._least_share = gamma + (ideal - gamma) / 4

    def gained(self, original: str, rewrite: str) -> bool:
        """Whether the rewrite's new windows are greener than chance."""
        windows = self._reader.read([original, rewrite])
        written = windows.ids[windows.text == 1]
        new = np.setdiff1d(written, windows.ids[windows.text == 0])
        green = int(self._palette.green(new).sum())
        self._windows += len(written)
        self._new += len(new)
        self._green += green
        return green > self._gamma * len(new)

    def check(self) -> None:
        """Raise once it is clear that the back end is not marking at all."""
        if self._windows >= _AMPLE_WINDOWS and not self._new:
            raise WardError(
                "The model returns its input unchanged, so nothing is being marked. "
                "Use a larger instruction-tuned model, or a higher delta."
            )
        gamma, least, red = self._gamma, self._least_share, self._new - self._green
        odds = self._green * math.log(gamma / least) + red * math.log((1 - gamma) / (1 - least))
        # A mark that is faint but plainly there is no fault of the back end.
        if odds > _DECISIVE_LOG_ODDS and z_score(self._green, self._new, gamma) < 3:
            raise WardError(
                f"The rewrites carry no mark: {self._green} of {self._new} new windows are green, "
                f"and chance gives {gamma:.0%}. Check that the model's generate() applies its "
                "logits_processor argument, and that the tokenizer is the model's own."
            )
