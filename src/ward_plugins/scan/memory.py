"""What a scan keeps for the next: the documents in which there was nothing to see.

It never holds a finding. A document that had a hit or a match is examined afresh each time, and
documents are known by their content alone. So a stale memory, or another index's, costs only time.
"""

import hashlib
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ward_plugins import __version__
from ward_plugins.core.fingerprints import Fingerprints
from ward_plugins.core.hashing import Ids, Indices
from ward_plugins.errors import WardError
from ward_plugins.files import check_output, replacing, ward_home
from ward_plugins.scan.owners import Mark

_FORMAT = "ward-scan-memory"
_VERSION = 1


def _nothing() -> Ids:
    return np.zeros(0, np.uint64)


@dataclass
class ScanMemory:
    marks: str = ""
    """A digest of the marks and the error rate for which `unmarked` and `tests` hold."""
    unmarked: Ids = field(default_factory=_nothing)
    """Digests of the documents that had no hit."""
    tests: Ids = field(default_factory=lambda: np.zeros((5, 0), np.uint64))
    """Their tests, which still count: reading, digest, as a set, as a sequence, stretches."""
    catalogues: list[str] = field(default_factory=list)
    """The checksums of those for which `unmatched` holds."""
    unmatched: Ids = field(default_factory=_nothing)
    texts: Ids = field(default_factory=_nothing)
    """Hashes of the texts that `fingerprints` are of, for catalogues that are new or changed."""
    fingerprints: Fingerprints = Fingerprints(_nothing(), np.zeros(0, np.intp))  # noqa: RUF009

    @classmethod
    def load(cls, path: Path) -> Self:
        """A file that is absent, damaged or from another version is an empty memory."""
        check_output(path)
        if not path.exists() or not path.stat().st_size:
            return cls()
        with path.open("rb") as file:
            if _FORMAT.encode() not in file.read(64):
                raise WardError(f"{path} exists and is not a scan's state. Name another file.")
        try:
            with np.load(path) as saved:
                if saved[_FORMAT] != _VERSION:
                    return cls()
                return cls(
                    str(saved["marks"]),
                    saved["unmarked"],
                    saved["tests"],
                    saved["catalogues"].tolist(),
                    saved["unmatched"],
                    saved["texts"],
                    Fingerprints(saved["values"], saved["counts"]),
                )
        except (zipfile.BadZipFile, EOFError, KeyError, ValueError):
            return cls()

    def save(self, path: Path) -> None:
        arrays = {_FORMAT: _VERSION, **vars(self), **self.fingerprints._asdict()}
        del arrays["fingerprints"]
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with replacing(path, mode=0o600) as draft, draft.open("wb") as file:
            np.savez(file, **arrays)


def default_memory_path(*names: object) -> Path:
    return ward_home() / "scans" / f"{hashlib.sha256(ascii(names).encode()).hexdigest()[:16]}.npz"


def marks_digest(marks: list[Mark], alpha: float) -> str:
    settings = [__version__, alpha, *((mark.scan_key, mark.scheme.label) for mark in marks)]
    return hashlib.sha256(repr(settings).encode()).hexdigest()


def look_up(wanted: Ids, known: Ids) -> tuple[NDArray[np.bool_], Indices]:
    """Which of the wanted digests are known, and where."""
    if not len(known):
        return np.zeros(len(wanted), bool), np.zeros(len(wanted), np.intp)
    order = np.argsort(known)
    # Searching in order is several times faster.
    asked = np.argsort(wanted)
    places = np.empty(len(wanted), np.intp)
    places[asked] = order.take(known[order].searchsorted(wanted[asked]), mode="clip")
    return known[places] == wanted, places
