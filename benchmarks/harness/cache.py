"""Where slow work is kept between runs."""

import json
import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from ward_plugins.core.records import digest


def cache_folder() -> Path:
    folder = Path(os.environ.get("WARD_BENCHMARK_CACHE") or Path(__file__).parents[1] / "cache")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached(
    file: str,
    settings: object,
    inputs: Sequence[str],
    compute: Callable[[list[str]], Sequence[Any]],
    batch_size: int,
) -> list[Any]:
    """One JSON value for each input. Missing ones are computed and stored a batch at a time."""
    with closing(sqlite3.connect(cache_folder() / f"{file}.sqlite", timeout=300)) as sql:
        sql.execute("CREATE TABLE IF NOT EXISTS cache (id TEXT PRIMARY KEY, value TEXT NOT NULL)")

        def stored(text: str) -> list[tuple[str]]:
            query = sql.execute("SELECT value FROM cache WHERE id = ?", [digest(settings, text)])
            return query.fetchall()

        # Inputs of like length share a batch, which wastes less on padding.
        missing = sorted((text for text in dict.fromkeys(inputs) if not stored(text)), key=len)
        for start in range(0, len(missing), batch_size):
            batch = missing[start : start + batch_size]
            rows = [
                (digest(settings, text), json.dumps(value))
                for text, value in zip(batch, compute(batch), strict=True)
            ]
            with sql:  # The first writer wins, so that every process sees the same value.
                sql.executemany("INSERT OR IGNORE INTO cache VALUES (?, ?)", rows)
        return [json.loads(stored(text)[0][0]) for text in inputs]
