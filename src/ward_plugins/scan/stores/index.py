"""One stream of chunks over any number of stores and collections."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ward_plugins.core.text import well_formed
from ward_plugins.errors import WardError
from ward_plugins.scan.stores.base import Chunk, Collection, Fields, Row, Skip, Store, reading
from ward_plugins.scan.stores.records import RecordReader

MAX_EXAMPLES = 5
MAX_REASONS = 50


class ReadCounts:
    """Skips added up by reason, in bounded memory."""

    def __init__(self, skips: Sequence[Skip] = ()) -> None:
        self.by_reason: dict[str, Skip] = {}
        for skip in skips:
            self.add(skip)

    def add(self, skip: Skip) -> None:
        reason = well_formed(skip.reason)
        if reason not in self.by_reason and len(self.by_reason) >= MAX_REASONS:
            reason = "left out for other reasons"
        before = self.by_reason.get(reason) or Skip(reason, (), False, 0)
        examples = (well_formed(example[:200]) for example in skip.examples)
        self.by_reason[reason] = Skip(
            reason,
            (*before.examples, *examples)[:MAX_EXAMPLES],
            before.incomplete or skip.incomplete,
            before.number + skip.number,
        )


class Part(NamedTuple):
    """A collection of an index. Its `label` tells it from those of the other stores."""

    label: str | None
    place: str  # of its store within the scanned folder
    store: Store
    collection: Collection


class Index:
    """An opened index: iterate it for chunks. A pass that finds none raises WardError.

    `count` is the number of stored records, if that is cheap to know. It includes any that a
    pass will skip. `name` never holds a password. `options` are the arguments of `open_index`
    that were given, with which it reads the same chunks again.
    """

    def __init__(
        self,
        name: str,
        stores: Mapping[str, Store],
        fields: Fields,
        collection: str | None = None,
        left_out: Sequence[Skip] = (),
    ) -> None:
        self.name = name
        self.kind = "+".join(sorted({store.kind for store in stores.values()}))
        self.repeatable = all(store.repeatable for store in stores.values())
        given = {
            "collection": collection,
            "text_field": fields.text,
            "id_field": fields.id,
            "source_field": fields.source,
            "encoding": fields.encoding,
        }
        self.options = {key: value for key, value in given.items() if value is not None}
        self._fields = fields
        self.parts = _choose(name, stores, collection)
        self._left_out = left_out
        self._tally = ReadCounts(self._left_out)
        self._started = False
        counts = [part.collection.count for part in self.parts]
        self.count = None if None in counts else sum(count or 0 for count in counts)

    @property
    def skipped(self) -> list[Skip]:
        """What the latest pass left out, and why."""
        return list(self._tally.by_reason.values())

    def __iter__(self) -> Iterator[Chunk]:
        if self._started and not self.repeatable:
            raise WardError(f"{self.name} can be read only once. Pass a list to read it again.")
        self._started = True
        self._tally = tally = ReadCounts(self._left_out)
        found_chunk = found_source = False
        for part in self.parts:
            reader = self._reader(part, tally)
            with reading(self.describe(part)):
                for row in part.collection.rows():
                    result = reader.read(row) if isinstance(row, Row) else row
                    if isinstance(result, Skip):
                        tally.add(result)
                    else:
                        found_chunk = True
                        yield result
            reader.finish()
            found_source |= reader.found_source
        if not found_chunk:
            raise self.nothing_to_scan()
        if self._fields.source and not found_source:
            raise WardError(
                f"No record in {self.name} has the source field {self._fields.source!r}. "
                "Check its spelling, or leave it out."
            )

    def rows(self, part: Part) -> Iterator[tuple[Row, Chunk | Skip]]:
        """One collection's rows, each with what a scan makes of it."""
        reader = self._reader(part, ReadCounts())
        with reading(self.describe(part)):
            for row in part.collection.rows():
                if isinstance(row, Row):
                    yield row, reader.read(row)
                elif isinstance(row, Chunk):
                    yield Row(row._asdict(), row.id), row

    def describe(self, part: Part) -> str:
        return f"{part.label} in {self.name}" if part.label else self.name

    def _reader(self, part: Part, tally: ReadCounts) -> RecordReader:
        layout = part.collection.fields
        return RecordReader(self._fields, layout, part.label, part.store.source_is_id, tally.add)

    def __repr__(self) -> str:
        return f"<Index {self.kind} {self.name}>"

    def nothing_to_scan(self) -> WardError:
        skipped = "".join(f" Skipped {skip}." for skip in self.skipped[:5])
        if any(skip.reason.startswith("records with no text") for skip in self.skipped):
            advice = "Name the field that holds the text with --text-field (text_field= in Python)."
        else:
            advice = "Check that this is the right index and that it has been filled."
        return WardError(f"{self.name} holds no chunks to scan.{skipped} {advice}")


def _choose(name: str, stores: Mapping[str, Store], wanted: str | None) -> list[Part]:
    parts = []
    for place, store in stores.items():
        for part in store.collections:
            label = part.name
            if len(stores) > 1 and place:
                label = f"{place}:{part.name}" if part.name else place
            parts.append(Part(label, place, store, part))
    if wanted is None:
        return parts
    chosen = [p for p in parts if wanted in (p.label, p.collection.name)]
    chosen = chosen or [p for p in parts if wanted in p.collection.aliases]
    if not chosen:
        names = ", ".join(part.label for part in parts[:30] if part.label)
        advice = f"Choose from: {names}." if names else "It has no named ones: leave that out."
        raise WardError(f"{name} has no collection {wanted!r}. {advice}")
    return chosen
