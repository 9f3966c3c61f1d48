"""Which documents, and which parts of them, are the owner's own prose."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from ward_plugins.documents.base import Selectors
from ward_plugins.documents.boilerplate import is_legal_title, is_notice
from ward_plugins.documents.document import Document
from ward_plugins.documents.passage import Passage
from ward_plugins.documents.prose import find_passages, own_fields
from ward_plugins.errors import WardError

_ON = ("true", "yes", "on", "1")


@dataclass(frozen=True, init=False)
class Scope:
    """What may be marked. By default that is a web page's article, and no legal page.

    Each argument takes one string or several.

    Args:
        select: CSS selectors for the article of an HTML document, in place of the guess. A page
            where none matches is left as it is.
        skip: CSS selectors for elements to leave as they are.
        exclude: Patterns such as `drafts` or `legal/*.md`. A document is left as it is if one
            matches whole steps of its path, id, source or address.
    """

    select: tuple[str, ...]
    skip: tuple[str, ...]
    exclude: tuple[str, ...]

    def __init__(
        self,
        *,
        select: str | Iterable[str] = (),
        skip: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
    ) -> None:
        for name, given in (("select", select), ("skip", skip), ("exclude", exclude)):
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
        for selector in (*self.select, *self.skip):
            _check_selector(selector)

    def names(self, document: Document) -> bool:
        """Whether an `exclude` pattern matches the document."""
        return any(path_matches(name, each) for each in self.exclude for name in _names(document))

    def excludes(self, document: Document) -> str | None:
        """Why the whole document is left as it is, or None if it may be marked."""
        if self.names(document):
            return "excluded by a pattern"
        fields = own_fields(document.text, document.format)
        switch = next((value for name, value in fields.items() if name.lower() == "ward"), None)
        if switch is not None:
            # A mistyped value was surely not meant to ask for what happens anyway.
            return None if str(switch).strip().lower() in _ON else "switched off in the document"
        titles = [
            document.title or "",
            str(fields.get("heading", "")),
            *map(_stem, _names(document)),
        ]
        if any(map(is_legal_title, titles)):
            return "named like terms or a policy: set 'ward: true' in it to mark it"
        return None

    def passages(self, document: Document) -> list[Passage]:
        """The passages to mark, in a document that is not excluded.

        Their texts are among those that `find_passages` gives for the whole document.
        """
        found = find_passages(document.text, document.format, Selectors(self.select, self.skip))
        return [passage for passage in found if not is_notice(passage.text)]


def path_matches(path: str, pattern: str) -> bool:
    """Whether the pattern matches one or more whole steps of the path. `*` matches `/` too."""
    steps = pattern.replace("\\", "/").removeprefix("./").removeprefix("**/").strip("/")
    path = path.replace("\\", "/")
    return fnmatchcase(f"/{path}/", f"*/{steps.replace('**/', '*')}/*")


def _names(document: Document) -> list[str]:
    return [name for name in (document.id, document.source, document.url) if name]


def _stem(name: str) -> str:
    path = PurePosixPath(re.split("[?#]", name.replace("\\", "/"))[0])
    return path.parent.name if path.stem in ("index", "_index") else path.stem


def _check_selector(selector: str) -> None:
    import soupsieve

    try:
        soupsieve.compile(selector)
    except (soupsieve.SelectorSyntaxError, NotImplementedError) as error:
        reason = str(error).partition("\n")[0]
        raise WardError(f"{selector!r} is not a CSS selector: {reason}.") from None
