"""What leaning toward the scan key gives a scan, and takes from an audit.

    python -m benchmarks.tilt FARAD_FOLDER

The options are those of benchmarks.providers, drawn afresh under a random key for each setting.
"""

import argparse
import math
import statistics
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

from benchmarks.harness.farad import REPORT, articles, load_groups
from benchmarks.harness.recorded import FOLDER, read_packed
from benchmarks.harness.results import write_result
from benchmarks.provider_world import StoredOptions
from ward_plugins.core import sampling
from ward_plugins.core.colours import Palette
from ward_plugins.core.detection import count_green
from ward_plugins.core.green import z_score
from ward_plugins.core.lists import as_listing
from ward_plugins.core.scheme import Scheme
from ward_plugins.core.windows import WindowReader
from ward_plugins.owner.keys import Key

SETTINGS = [(0.0, False), (0.75, False), (2.0, False), (0.75, True), (2.0, True)]


def measure(texts: list[str], proposer: StoredOptions, delta: float, tilt_lists: bool) -> dict:
    key, reader = Key.generate("tilt"), WindowReader(Scheme())
    palette, zs, nats = Palette(key.scan_key, reader.scheme), [], {True: 0.0, False: 0.0}
    with patch.object(sampling, "as_listing", lambda _: None) if tilt_lists else nullcontext():
        for text in texts:
            passages = [each.strip() for each in text.split("\n\n")]
            records = [
                sampling.draw_passage(passage, slots, palette, delta, key.draw_key)
                for passage, slots in zip(passages, proposer.propose(passages), strict=True)
            ]
            counts = count_green([record.published for record in records], reader, palette)
            zs.append(float(z_score(*counts, reader.scheme.gamma)))
            for draw in (draw for record in records for draw in record.draws):
                entropy = -sum(p * math.log(p) for p in draw.probabilities if p)
                nats[bool(as_listing(draw.options))] += entropy / len(texts)
    return {
        "delta": delta,
        "lists_tilted": tilt_lists,
        "median_z": round(statistics.median(zs), 2),
        "nats_in_words": round(nats[False], 1),
        "nats_in_lists": round(nats[True], 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("farad", type=Path)
    texts = [each.text for each in articles(load_groups(parser.parse_args().farad, REPORT[:100]))]
    proposer = StoredOptions(read_packed(FOLDER / "report-owners.json.gz")["slots"])
    print(write_result("tilt", [measure(texts, proposer, *each) for each in SETTINGS]).read_text())


if __name__ == "__main__":
    main()
