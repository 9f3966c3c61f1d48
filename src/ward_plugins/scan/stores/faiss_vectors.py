"""Take vectors out of a FAISS index and put them back, for both frameworks."""

from collections.abc import Mapping, Sequence, Set
from functools import cached_property
from typing import Any

import numpy as np

from ward_plugins.errors import WardError, require_extra


def faiss_module() -> Any:
    require_extra("faiss", "faiss")
    import faiss

    return faiss


class FaissVectors:
    """An index, and `keys`, which gives the chunk for each label that a search returns.

    Labels are renumbered from 0 after a change, because both frameworks label the next vector
    that they add with the number of vectors.
    """

    def __init__(self, index: Any, keys: Mapping[int, Any]) -> None:
        faiss = faiss_module()
        self.index = index
        self._mapped = isinstance(index, faiss.IndexIDMap)
        self._inner = faiss.downcast_index(index.index) if self._mapped else index
        self._compacts = isinstance(self._inner, faiss.IndexFlatCodes)
        rebuilds = isinstance(self._inner, faiss.IndexHNSWFlat | faiss.IndexIVFFlat)
        if not (self._compacts or rebuilds):
            raise WardError(
                f"Vectors cannot be taken out of a FAISS {type(self._inner).__name__} without "
                "changing the others. Build the index again without the chunks in the report."
            )
        labels = faiss.vector_to_array(index.id_map) if self._mapped else range(index.ntotal)
        self._keys = [keys.get(int(label)) for label in labels]
        self._positions: dict[Any, list[int]] = {}
        for position, key in enumerate(self._keys):
            self._positions.setdefault(key, []).append(position)

    @property
    def keys(self) -> dict[int, Any]:
        return {label: key for label, key in enumerate(self._keys) if key is not None}

    def of(self, key: Any) -> list[list[float]]:
        """The vectors that `key` had when this was made."""
        read = self._inner.reconstruct if self._compacts else self._all.__getitem__
        return [read(at).tolist() for at in self._positions.get(key, ())]

    @cached_property
    def _all(self) -> Any:
        """IVF goes through the whole index for any one vector."""
        return self._inner.reconstruct_n(0, self._inner.ntotal)

    def remove(self, keys: Set[Any]) -> None:
        doomed = np.array([key in keys for key in self._keys], dtype=bool)
        if self._compacts:
            self._inner.remove_ids(np.flatnonzero(doomed))
        else:  # HNSW cannot delete, and IVF would leave gaps in its labels
            kept = self._all[~doomed]
            self._inner.reset()
            self._inner.add(kept)
        self._keys = [key for key in self._keys if key not in keys]
        self._renumber()

    def add(self, vectors: Sequence[tuple[Any, list[float]]]) -> None:
        if vectors:
            self._inner.add(np.array([vector for _, vector in vectors], dtype=np.float32))
            self._keys += [key for key, _ in vectors]
            self._renumber()

    def _renumber(self) -> None:
        if self._mapped:
            self.index.ntotal = len(self._keys)
            labels = np.arange(len(self._keys), dtype=np.int64)
            faiss_module().copy_array_to_vector(labels, self.index.id_map)
            if hasattr(self.index, "construct_rev_map"):
                self.index.construct_rev_map()


def refill(target: dict[Any, Any], entries: Mapping[Any, Any]) -> None:
    """Change a dict in place, since a live store holds it."""
    target.clear()
    target.update(entries)
