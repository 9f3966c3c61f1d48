"""ward-mark --canaries: a file for each canary."""

from pathlib import Path
from typing import Any

from ward_plugins.errors import WardError
from ward_plugins.mark.canaries import make_canaries


def write_canaries(folder: Path, count: int, overwrite: bool, **settings: Any) -> None:
    if folder.exists() and not folder.is_dir():
        raise WardError(f"{folder} is a file. Give -o a folder, to hold a file for each canary.")
    files = {folder / f"{each.id}.md": each.text for each in make_canaries(count, **settings)}
    folder.mkdir(parents=True, exist_ok=True)
    # One that is there already may have been given a title or a correction.
    new = {path: text for path, text in files.items() if overwrite or not path.exists()}
    for path, text in new.items():
        path.write_text(f"{text}\n", encoding="utf-8", newline="\n")
    kept = f" Already there, and kept: {count - len(new):,}." * (len(new) < count)
    print(f"Canaries written to {folder}: {len(new):,}.{kept} Read them before you publish.")
