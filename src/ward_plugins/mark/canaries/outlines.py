"""The built-in stories, with cues that differ from owner to owner."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from ward_plugins.core.records import digest

NAMES = 4
NOTICE = "This tale is fiction, and its names are made up."

# No place ends as a drawable name does, so a question can never hold a drawn value.
_PLACE_PARTS = (
    "Bl Tw Cl Cr Fr Gr Pl Gl Sk Sm Sn Sp Str Sw Thr Yl".split(),
    "ab eb ob em im ond ev iv ov ul el oz ez af ef ord".split(),
    "a e i o".split(),
    "br dr fl tr pl pr sk thr v z m l".split(),
    "ae ea ia io oa ou ua ui".split(),
    "x sh th lk mp nth ff zz sk lph".split(),
)


class Template(NamedTuple):
    """A story with [[0]], [[1]] ... where its names will go, and the question that asks them."""

    story: str
    question: str
    place: str


def outline(fingerprint: str, number: int) -> Template:
    """An owner's story number `number`. It depends on the public fingerprint and on no secret."""
    things, outlines = _book()["things"], _book()["outlines"]
    own = int(digest("canary outlines", fingerprint), 16)
    # In rotation, so that an owner's stories are unlike each other for as long as possible.
    chosen = outlines[(own + number) % len(outlines)]
    thing = things[(own // len(outlines) + number + number // len(things)) % len(things)]
    place, rest = "", int(digest("canary place", fingerprint, number), 16)
    for part in _PLACE_PARTS:
        rest, choice = divmod(rest, len(part))
        place += part[choice]
    story, question = (
        " ".join(chosen[field].split()).format(place=place, thing=thing)
        for field in ("story", "question")
    )
    return Template(story, question, place)


@cache
def _book() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("outlines.toml").read_text(encoding="utf-8"))
