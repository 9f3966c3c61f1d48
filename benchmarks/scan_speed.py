"""Text per second of a scan, from a JSONL file to its report, against transformers' detector.

The first figure is for the whole ward-scan process, on 10,000 articles and one owner's catalogue.

python -m benchmarks.scan_speed FARAD
"""

import argparse
import json
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.harness.results import write_result
from benchmarks.scan_corpus import farad_texts, fresh_notices, langchain_chunks, write_jsonl
from benchmarks.scan_scale import distinct_chunks, measure, write_owner
from ward_plugins import Scheme, scan_index
from ward_plugins.owner.tokenizers import load_reader

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def speed(work, size: int, repeats: int) -> dict[str, float]:
    """The best of several runs, in megabytes per second and per second of processor time."""
    times = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    wall, cpu = map(min, zip(*times, strict=True))
    return {"mb_per_s": size / 1e6 / wall, "mb_per_cpu_s": size / 1e6 / cpu}


def transformers_speed(texts: list[str], repeats: int) -> dict[str, float]:
    from transformers import AutoConfig, AutoTokenizer, WatermarkDetector, WatermarkingConfig

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    detector = WatermarkDetector(AutoConfig.from_pretrained(MODEL), "cpu", WatermarkingConfig())

    def work():
        for text in texts:
            detector(tokenizer(text, return_tensors="pt")["input_ids"])

    return speed(work, sum(len(text.encode()) for text in texts), repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("farad")
    parser.add_argument("--groups", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--articles", type=int, default=10_000)
    parser.add_argument("--process-only", action="store_true", help="stop after the first figure")
    arguments = parser.parse_args()
    chunks = langchain_chunks(farad_texts(arguments.farad, range(arguments.groups)))
    baseline = transformers_speed([chunk.text for chunk in chunks[:60]], arguments.repeats)
    result = {"chunks": len(chunks), "transformers": baseline}

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "index.jsonl"
        count = len(chunks) * arguments.articles // len({each.source for each in chunks})
        size = write_jsonl(path, distinct_chunks(chunks, count, sources=True))
        write_owner(path.parent, *fresh_notices(1), [])
        options = "--owners", "owners", "--no-state"
        runs = [measure(path.parent, *options)[0] for _ in range(arguments.repeats)]
        rate = size / 1e6 / min(each["seconds"] for each in runs)
        times = round(rate / baseline["mb_per_s"])
        result["whole_process"] = {"bytes": size, "mb_per_s": rate, "times_transformers": times}
        print(json.dumps(result, indent=1), flush=True)

        size = result["bytes"] = write_jsonl(path, chunks)
        schemes = Scheme(), load_reader(Scheme.ward(MODEL)).scheme
        for scheme in () if arguments.process_only else schemes:
            one, hundred = (
                speed(
                    partial(scan_index, path, fresh_notices(count, scheme), use_home=False),
                    size,
                    arguments.repeats,
                )
                for count in (1, 100)
            )
            result[scheme.unit] = {
                "one_owner": one,
                "times_transformers": {name: round(one[name] / baseline[name]) for name in one},
                "cost_of_100_owners": {name: round(one[name] / hundred[name], 2) for name in one},
            }
    print(json.dumps(result, indent=1))
    write_result("scan_speed", result)


if __name__ == "__main__":
    main()
