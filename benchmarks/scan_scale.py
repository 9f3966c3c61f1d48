"""Time and memory of ward-scan on 1,000,000 distinct chunks, with 100 owners' catalogues.

A source's chunks lie as far apart in the file as they can. Each catalogue has 10,000 articles. Ten
are in the index, and the others are random fingerprints, since real ones are as uniform. Memory is
the sampled peak of all the command's processes together. It needs 4 GB of disk.

python -m benchmarks.scan_scale FARAD [--baseline SRC] [--ray]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from string import ascii_lowercase

import numpy as np
import psutil

from benchmarks.harness.results import write_result
from benchmarks.scan_corpus import farad_texts, fresh_notices, langchain_chunks, write_jsonl
from ward_plugins import Notice
from ward_plugins.core.fingerprints import NUMBER_MASK, fingerprint
from ward_plugins.notices.catalogue import CataloguedDocument, catalogue_bytes
from ward_plugins.scan.stores import Chunk

COPIED = 10
FINGERPRINTS = 155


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


def write_owner(folder: Path, notice: Notice, texts: list[str], articles: int = 10_000) -> None:
    """A notice, and a catalogue of `texts` filled up with random articles."""
    real = [np.unique(fingerprint([text]).values) for text in texts]
    sizes = [*map(len, real), *[FINGERPRINTS] * (articles - len(real))]
    random = np.random.default_rng().integers(0, 2**64, sum(sizes[len(real) :]), np.uint64)
    numbers = np.repeat(np.arange(articles, dtype=np.uint64), sizes)
    table = np.sort(np.concatenate([*real, random & ~NUMBER_MASK]) | numbers)
    table = table[np.diff(table, prepend=~table[:1]) != 0]
    entries = [
        CataloguedDocument(id=f"{n}", title=f"Article {n}", url=f"https://a.example/{n}", size=size)
        for n, size in enumerate(sizes)
    ]
    content = catalogue_bytes(notice.owner, bytes.fromhex(notice.scan_keys[0]), table, entries)
    for name in ("notices", "owners"):
        (folder / name).mkdir(exist_ok=True)
        (folder / name / f"{notice.owner}.json").write_text(notice.to_json())
    (folder / "owners" / f"{notice.owner}.catalogue").write_bytes(content)


def measure(folder: Path, *options: str, source: str | None = None) -> tuple[dict, list]:
    """Figures and findings of the whole command. `source` is another version's src folder."""
    command = [sys.executable, "-c", "from ward_plugins.cli.scan import main; main()"]
    command += ["index.jsonl", "--no-home", "--format", "json", *options]
    variables = os.environ | {"WARD_HOME": str(folder)} | ({"PYTHONPATH": source} if source else {})
    started, peak = time.perf_counter(), 0
    with (folder / "report.json").open("w") as output:
        process = psutil.Popen(
            command, cwd=folder, env=variables, stdout=output, stderr=subprocess.DEVNULL
        )
        family, rounds = [process], 0
        while process.poll() is None:
            with suppress(psutil.Error):
                if (rounds := rounds + 1) % 10 == 0:  # listing processes is slow
                    family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.05)
    seconds = time.perf_counter() - started
    report = json.loads((folder / "report.json").read_text())
    figures = {
        "chunks": report["chunks_scanned"],
        "findings": len(report["findings"]),
        "seconds": round(seconds, 2),
        "peak_mb": round(peak / 1e6),
    }
    return figures, report["findings"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("farad")
    parser.add_argument("--chunks", type=int, default=1_000_000)
    parser.add_argument("--owners", type=int, default=100)
    parser.add_argument("--no-sources", action="store_true", help="leave the source field empty")
    parser.add_argument("--baseline", help="the src folder of a version to compare with")
    parser.add_argument("--ray", action="store_true", help="compare the findings with Ray's")
    arguments = parser.parse_args()
    texts = farad_texts(arguments.farad, range(1000))
    base, articles = langchain_chunks(texts), iter(texts.values())
    result = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def run(name: str, *options: str, source: str | None = None) -> list:
            result[name], findings = measure(folder, *options, source=source)
            print(name, json.dumps(result[name]), flush=True)
            return findings

        def write_index(changed_every: int | None = None) -> int:
            chunks = distinct_chunks(base, arguments.chunks, not arguments.no_sources)
            edited = (
                each._replace(text=f"{each.text} Updated.")
                if changed_every and hash(each.id.partition("#")[0]) % changed_every == 0
                else each
                for each in chunks
            )
            return write_jsonl(folder / "index.jsonl", edited)

        notices = fresh_notices(arguments.owners)
        for notice in notices:
            write_owner(folder, notice, list(islice(articles, COPIED)))
        result["text_mb"] = round(write_index() / 1e6)
        alone = [] if arguments.baseline else ["--no-state"]
        run("notices alone", "--owners", "notices", *alone, source=arguments.baseline)
        options = ["--owners", "owners", "--state", "state"]
        findings = run("with catalogues", *options)
        if arguments.ray:
            on_ray = run("on Ray", "--owners", "owners", "--no-state", "--ray")
            result["same_findings_on_ray"] = on_ray == findings
        write_index(changed_every=100)
        run("after 1% of the documents changed", *options)
        write_owner(folder, notices[0], list(islice(articles, COPIED)))
        run("after one catalogue changed", *options)
    write_result("scan_scale_no_sources" if arguments.no_sources else "scan_scale", result)


if __name__ == "__main__":
    main()
