"""Time and memory of ward-scan on 100,000 and 1,000,000 distinct chunks, with 100 owners.

A source's chunks lie as far apart in the file as they can. Memory is the peak, sampled, of the
resident memory of all the command's processes together. The larger run needs 2 GB of disk.

python -m benchmarks.scan_scale FARAD
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from string import ascii_lowercase

import psutil

from benchmarks.harness.results import write_result
from benchmarks.scan_corpus import farad_texts, fresh_notices, langchain_chunks, write_jsonl
from ward_plugins.scan.stores import Chunk


def distinct_chunks(base: list[Chunk], count: int, sources: bool) -> Iterator[Chunk]:
    """Copies of FARAD, each with its alphabet rotated in its own way so that none is a repeat."""
    copies = -(-count // len(base))
    base = sorted(base, key=lambda chunk: int(chunk.id.partition("#")[2]))
    tables = []
    for copy in range(copies):
        letters = ascii_lowercase[copy % 26 :] + ascii_lowercase[: copy % 26]
        letters = letters[copy // 26 : 13] + letters[: copy // 26] + letters[13:]
        tables.append(bytes.maketrans(ascii_lowercase.encode(), letters.encode()))
    for number in range(count):
        chunk, copy = base[number // copies], number % copies
        text = chunk.text.encode().translate(tables[copy]).decode()
        yield Chunk(f"{copy}/{chunk.id}", text, f"{copy}/{chunk.source}" if sources else None)


def measure(folder: Path) -> dict:
    command = [sys.executable, "-c", "from ward_plugins.cli.scan import main; main()"]
    command += ["index.jsonl", "--owners", "owners", "--no-home", "--format", "json"]
    started, peak = time.perf_counter(), 0
    with (folder / "report.json").open("w") as output:
        process = psutil.Popen(command, cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.05)
    seconds = time.perf_counter() - started
    report = json.loads((folder / "report.json").read_text())
    return {
        "chunks": report["chunks_scanned"],
        "documents": report["documents"],
        "findings": len(report["findings"]),
        "seconds": round(seconds, 1),
        "peak_mb": round(peak / 1e6),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("farad")
    parser.add_argument("--chunks", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--no-sources", action="store_true", help="leave the source field empty")
    arguments = parser.parse_args()
    base = langchain_chunks(farad_texts(arguments.farad, range(1000)))
    result = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "owners").mkdir()
        for notice in fresh_notices(100):
            (folder / "owners" / f"{notice.owner}.json").write_text(notice.to_json())
        for count in arguments.chunks:
            chunks = distinct_chunks(base, count, not arguments.no_sources)
            size = write_jsonl(folder / "index.jsonl", chunks)
            result.append({"text_mb": round(size / 1e6), **measure(folder)})
            print(json.dumps(result[-1]))
    write_result("scan_scale_no_sources" if arguments.no_sources else "scan_scale", result)


if __name__ == "__main__":
    main()
