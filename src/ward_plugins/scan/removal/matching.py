"""Work out, by reading alone, which rows a removal deletes and which an undo puts back."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ward_plugins.core.phrasing import first_few
from ward_plugins.errors import WardError
from ward_plugins.scan.removal.backup import Identity, Origin, SavedRow
from ward_plugins.scan.stores.base import Chunk, Editor, Fields, Row, text_digest
from ward_plugins.scan.stores.editing import Refusal
from ward_plugins.scan.stores.index import Index, Part
from ward_plugins.scan.stores.opening import find_stores

Listed = Mapping[str, frozenset[str]]  # for each chunk id, the digests that its text may have


@dataclass
class Matches:
    """What one collection holds of the chunks that a report lists."""

    part: Part
    shifting: set[str]  # ids that an earlier run is known to have left on other rows
    rows: list[tuple[Row, Chunk, Identity]] = field(default_factory=list)
    other_text: set[str] = field(default_factory=set)  # listed ids on rows that are not listed

    @property
    def changed(self) -> list[str]:
        return sorted(self.other_text - self.shifting - {chunk.id for _, chunk, _ in self.rows})


class EditableIndex:
    """An index opened as its scan opened it, together with any store that is now empty."""

    def __init__(self, index: object, options: Mapping[str, str]) -> None:
        names = [options.get(f"{name}_field") for name in ("text", "id", "source")]
        fields = Fields(*names)._replace(encoding=options.get("encoding"))
        self.name, contents = find_stores(index, fields)
        self._index = Index(self.name, contents.stores, fields)
        self._emptied = Index(self.name, contents.emptied, fields).parts

    def labelled(self, label: str | None, alone: bool) -> Part:
        """The collection of this label. One that is `alone` in its report may go by another,
        since a store's folder and the live store do not always name it alike."""
        parts = self._index.parts
        found = [part for part in parts if part.label == label]
        if not found and alone and len(parts) == 1 and None in (label, parts[0].label):
            found = parts
        if len(found) != 1:
            what = f"no collection {label!r}" if label else "other collections than were scanned"
            raise WardError(f"{self.name} has {what}. Give the index as you gave it to the scan.")
        return found[0]

    def at(self, origin: Origin) -> Part:
        found = [
            part
            for part in (*self._index.parts, *self._emptied)
            if origin_of(part)[1:] == origin[1:]
            and (origin.place in (part.place, "") or not part.place)
        ]
        if len(found) != 1:
            where = " ".join(filter(None, (origin.place, origin.name)))
            raise WardError(
                f"{self.name} is not the {origin.kind} store{where and f' ({where})'} that the "
                "rows were removed from. Give the same path, URL or live store as you did then."
            )
        return found[0]

    def match(self, part: Part, listed: Listed, saved: Sequence[SavedRow]) -> Matches:
        """`saved` is what an earlier run saved from this collection, and may have deleted."""
        known = {each.identity for each in saved}
        matches = Matches(part, {each.id for each in saved if not each.sole})
        digests = set[str]().union(*set(listed.values()))
        spared: dict[Identity, str] = {}
        for row, chunk in self._index.rows(part):
            if not isinstance(chunk, Chunk):
                continue
            identity = _identity(part, row, chunk)
            is_listed = chunk.id in listed and chunk.id not in matches.shifting
            if identity in known or (is_listed and identity.digest in listed[chunk.id]):
                matches.rows.append((row, chunk, identity))
                continue
            if chunk.id in listed:
                matches.other_text.add(chunk.id)
            if identity.digest in digests:
                spared[identity] = chunk.id
        if not matches.changed and (
            twins := [spared[i] for _, _, i in matches.rows if i in spared]
        ):
            raise WardError(
                f"Nothing was removed: {self.describe(part)} has no lasting ids, so a listed row "
                f"cannot be told from the unlisted copy under {some(twins)}. List that too, or "
                "give the records ids and scan again."
            )
        return matches

    def missing(self, part: Part, saved: Sequence[SavedRow]) -> list[SavedRow]:
        """Those of `saved` that are not in the collection. Raises if one's id has been taken."""
        present, taken = Counter[Identity](), set()
        wanted, ids = {each.identity for each in saved}, {each.id for each in saved if each.sole}
        for row, chunk in self._index.rows(part):
            if isinstance(chunk, Chunk) and (identity := _identity(part, row, chunk)) in wanted:
                present[identity] += 1
            elif (key := chunk.id if isinstance(chunk, Chunk) else str(row.id)) in ids:
                taken.add(key)
        absent = []
        for each in saved:
            present[each.identity] -= 1
            if present[each.identity] < 0:
                absent.append(each)
        if clashes := [each.id for each in absent if each.id in taken]:
            raise WardError(
                f"Nothing was restored: {self.describe(part)} now has other chunks under "
                f"{some(clashes)}. Delete those, or take their lines out of a copy of the backup."
            )
        return absent

    def describe(self, part: Part) -> str:
        return self._index.describe(part)


def editor_of(part: Part) -> Editor:
    return part.collection.editor or Refusal(
        f"The reader of {part.store.kind} stores cannot remove chunks. List their ids with "
        "'ward-scan --format ids' or report.chunk_ids(), and delete them with the store's tools."
    )


def origin_of(part: Part) -> Origin:
    return Origin(part.place, part.collection.name, part.store.kind, editor_of(part).form)


def by_collection(saved: Iterable[SavedRow]) -> dict[str | None, list[SavedRow]]:
    groups = defaultdict(list)
    for each in saved:
        groups[each.collection].append(each)
    return dict(groups)


def some(ids: Sequence[str]) -> str:
    return f"the id{'s' if len(ids) > 1 else ''} {first_few([repr(each[:100]) for each in ids])}"


def _identity(part: Part, row: Row, chunk: Chunk) -> Identity:
    positional = row.id is None and chunk.id == str(row.place)
    lasting = chunk.id if editor_of(part).keeps_ids and not positional else None
    # A key needs no help, and a file's location depends on how its folder was spelled.
    location = chunk.location if row.id is None or lasting is None else None
    return Identity(lasting, text_digest(chunk.text), chunk.source, location)
