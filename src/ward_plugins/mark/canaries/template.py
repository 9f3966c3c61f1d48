"""A canary as it is written, before any name is drawn."""

import re
from typing import NamedTuple

from ward_plugins.core.names import Lineup

MOST_NAMES = 3


class Template(NamedTuple):
    paragraph: str
    """It has [[0]], [[1]] ... where its names will go."""
    question: str
    lineup: Lineup
    before: str = ""
    after: str = ""


def words_in(*texts: str) -> set[str]:
    """A line-up leaves these out, so that no draw names someone whom the owner wrote about."""
    return set(re.findall("[a-z]+", " ".join(texts).lower()))
