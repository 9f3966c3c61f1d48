"""Write a result together with what it was measured on."""

import json
import os
import platform
import re
from contextlib import suppress
from datetime import date
from importlib import metadata
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "results"
_PACKAGES = "ward-plugins numpy scipy torch transformers sentence-transformers ctranslate2".split()


def write_result(name: str, result: object, folder: Path = FOLDER) -> Path:
    """Write NAME.json. `result` may hold numpy values; a Path in it is refused."""
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    document = {
        "date": date.today().isoformat(),
        "cpu": _cpu_model(),
        "cores": os.cpu_count(),
        "versions": versions,
        "result": result,
    }
    text = json.dumps(document, indent=1, default=_plain)
    folder.mkdir(exist_ok=True)
    path = folder / f"{name}.json"
    path.write_text(text + "\n", encoding="utf-8")
    return path


def _plain(value: object) -> object:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a result cannot hold a {type(value).__name__}")


def _cpu_model() -> str:
    with suppress(OSError):
        if match := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return match[1]
    return platform.processor() or platform.machine()
