"""Tell copies from quotations and boilerplate, by the fingerprints that a catalogue has.

A text has a fingerprint for every 4.5 words. The limits below were set on articles beside rivals
with the same facts, of which none shared more than 6 with the owner's.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ward_plugins.core.fingerprints import NUMBER_MASK, Fingerprints
from ward_plugins.core.hashing import Indices
from ward_plugins.notices.catalogue import LEAST_MATCH, CatalogueContents, CataloguedDocument
from ward_plugins.scan.evidence.matching import FingerprintMatches

SHORT_COPY = 7
"""Enough for a copy, if the text is little else."""
LONG_COPY = 16
"""Enough for a copy inside any other text: about 80 words."""
COMMON_SITES, COMMON_SOURCES = 5, 20
"""Text at this many sites, or in this many sources, is boilerplate or a press release."""

_LEAST_MATCHED = 0.35

CopyKind = Literal["copy", "common", "quotation"]


@dataclass(frozen=True)
class IndexTexts:
    """What judging needs to know of an index. Arrays have an entry for each distinct text."""

    fingerprints: Fingerprints
    units: Indices
    """Texts with one number are judged together, as the chunks of one document."""
    loose: NDArray[np.bool_]
    """It has no source, so the rest of its document may be in other units."""
    places: Indices
    """How many sources it counts as, when deciding what is common."""
    sites: Callable[[int], set[str]]
    repeats: float = 1
    """How often the usual text is stored. Ingesting an index again makes nothing common."""

    @cached_property
    def ends(self) -> Indices:
        return np.cumsum(self.fingerprints.counts)

    def in_unit(self, unit: int) -> list[int]:
        order, ordered = self._by_unit
        return list(order[slice(*ordered.searchsorted([unit, unit + 1]))].tolist())

    @cached_property
    def _by_unit(self) -> tuple[Indices, Indices]:
        order = np.argsort(self.units, kind="stable")
        return order, self.units[order]


@dataclass
class Copy:
    kind: CopyKind
    texts: dict[int, float]
    """The texts that hold it, each with the share of its fingerprints that matched."""
    documents: dict[CataloguedDocument, set[int]]
    """The owner's documents, the closest first, each with the fingerprints that matched."""


class _Match(NamedTuple):
    unit: int
    text: int
    place: int
    value: int
    document: int


def telling_matches(matches: FingerprintMatches, index: IndexTexts) -> FingerprintMatches:
    """Leaves out the documents with which a unit has only a stock phrase or two in common."""
    units = index.units[index.ends.searchsorted(matches.places, "right")]
    pairs = units * (int(NUMBER_MASK) + 1) + matches.documents
    _, inverse, counts = np.unique(pairs, return_inverse=True, return_counts=True)
    kept = np.flatnonzero(counts[inverse] >= LEAST_MATCH)
    kept = kept[np.lexsort((matches.places[kept], units[kept]))]
    return FingerprintMatches(matches.places[kept], matches.documents[kept])


def copies_in(
    matches: FingerprintMatches, index: IndexTexts, catalogue: CatalogueContents
) -> list[Copy]:
    """`matches` come from `telling_matches`."""
    judge = _Judge(index, cache(catalogue.document))
    common = _is_common(matches, index)
    own = list(judge.units(FingerprintMatches(matches.places[~common], matches.documents[~common])))
    if not common.any():
        return own
    copies = [each for each in own if each.kind == "copy"]
    listed = {text for each in copies for text in each.texts}
    for each in judge.units(matches):
        each.texts = {text: share for text, share in each.texts.items() if text not in listed}
        if each.texts and each.kind == "copy":
            each.kind = "common"
            copies.append(each)
    listed.update(text for each in copies for text in each.texts)
    return copies + [e for e in own if e.kind == "quotation" and listed.isdisjoint(e.texts)]


def _is_common(matches: FingerprintMatches, index: IndexTexts) -> NDArray[np.bool_]:
    texts = index.ends.searchsorted(matches.places, "right")
    distinct, value_of = np.unique(index.fingerprints.values[matches.places], return_inverse=True)
    # One match for each fingerprint and unit, in order of fingerprint.
    first = np.unique(value_of * len(index.units) + index.units[texts], return_index=True)[1]
    values, texts = value_of[first], texts[first]
    sources = np.bincount(values, index.places[texts], len(distinct))
    common = sources >= COMMON_SOURCES * index.repeats
    doubtful = ((sources >= COMMON_SITES) & ~common)[values]
    sites: dict[int, set[str]] = defaultdict(set)
    sites_of = cache(index.sites)
    for value, text in zip(values[doubtful].tolist(), texts[doubtful].tolist(), strict=True):
        sites[value] |= sites_of(text)
    common[[value for value, found in sites.items() if len(found) >= COMMON_SITES]] = True
    return common[value_of]


@dataclass
class _Judge:
    index: IndexTexts
    document: Callable[[int], CataloguedDocument]

    def units(self, matches: FingerprintMatches) -> Iterator[Copy]:
        held: dict[CataloguedDocument, set[int]] = defaultdict(set)
        scraps = []
        for unit, group in groupby(self._each(matches), attrgetter("unit")):
            found, little_else = self._unit(self.index.in_unit(unit), list(group))
            if not found.texts or not found.documents:
                continue
            loose = self.index.loose[next(iter(found.texts))]
            if loose and found.kind == "copy":
                for document, values in found.documents.items():
                    held[document] |= values
            if loose and found.kind == "quotation":
                scraps.append((found, little_else))
            else:
                yield found
        # Without a source, the end of a copy is told from a quotation by the chunks that hold the
        # rest: it fills a gap in them, where a quotation repeats them.
        for found, little_else in scraps:
            document, values = next(iter(found.documents.items()))
            rest = held[document]
            fills_a_gap = 2 * len(rest) >= document.size and 2 * len(values - rest) > len(values)
            if rest and (little_else or fills_a_gap):
                found.kind = "copy"
            yield found

    def _each(self, matches: FingerprintMatches) -> Iterator[_Match]:
        for start in range(0, len(matches.places), 1 << 16):
            places, documents = (each[start : start + (1 << 16)] for each in matches)
            texts = self.index.ends.searchsorted(places, "right")
            values = self.index.fingerprints.values[places]
            columns = (self.index.units[texts], texts, places, values, documents)
            yield from map(_Match, *(column.tolist() for column in columns))

    def _unit(self, texts: list[int], matches: list[_Match]) -> tuple[Copy, bool]:
        sizes = dict(zip(texts, self.index.fingerprints.counts[texts].tolist(), strict=True))
        places: dict[int, set[int]] = defaultdict(set)
        values: dict[int, set[int]] = defaultdict(set)
        for match in matches:
            places[match.text].add(match.place)
            values[match.document].add(match.value)
        matched = Counter({text: len(found) for text, found in places.items()})
        spanned = sum(max(found) - min(found) + 1 for found in places.values())
        little_else = _is_little_else(matched.total(), spanned, sum(sizes.values()))

        documents: dict[CataloguedDocument, set[int]] = {}
        seen: set[int] = set()
        for number, found in sorted(values.items(), key=lambda item: (-len(item[1]), item[0])):
            # Other versions and editions of a document that is already named add nothing.
            if len(found - seen) >= max(LEAST_MATCH, len(found) / 2):
                documents[self.document(number)] = found
                seen |= found
        is_copy = (little_else and len(seen) >= SHORT_COPY) or any(
            len(found) >= min(LONG_COPY, document.size / 2) for document, found in documents.items()
        )
        if not is_copy:
            quoting = {text: count / sizes[text] for text, count in matched.items() if count > 1}
            return Copy("quotation", quoting, documents), little_else

        # In a mixed source, a chunk of other text can share a phrase with the owner's too.
        enough = min(SHORT_COPY - 1, len(seen) // 2)
        listed = {
            text: count / sizes[text]
            for text, count in matched.items()
            if count >= enough or count >= _LEAST_MATCHED * sizes[text]
        }
        # Headings are too short to judge, and go with a source that holds nothing else.
        if all(text in listed or size <= 1 for text, size in sizes.items()):
            listed = dict.fromkeys(texts, 1.0) | listed
        return Copy("copy", listed, documents), little_else


def _is_little_else(matched: int, spanned: int, total: int) -> bool:
    """Edits leave matches thin but spread out. A quotation's are dense, and in one place."""
    is_dense = matched >= 0.9 * spanned
    return matched >= _LEAST_MATCHED * total and spanned >= (0.8 if is_dense else 0.6) * total
