"""False findings over a million audits that steer between styles, half of them as monitors.

    python -m benchmarks.steering_calibration FARAD_FOLDER

The passages, options and probabilities are those of benchmarks.providers. Both targets are
innocent, answer every style fully, and hold the unmarked originals. One always gives the original
wording, and the other the likeliest, as it could work out from the owner's notice.
"""

import argparse
import math
from pathlib import Path

import numpy as np

from benchmarks.echo_nulls import Step, echo_audits
from benchmarks.harness.farad import REPORT, load_groups
from benchmarks.harness.recorded import FOLDER
from benchmarks.harness.results import write_result
from benchmarks.provider_world import owners
from ward_plugins.audit.kinds import kind_of
from ward_plugins.audit.styles import STYLES
from ward_plugins.core.detection import DEFAULT_ALPHA
from ward_plugins.core.records import Edit, EditRecord, edited
from ward_plugins.owner.ledger.database import Ledger

NOMINAL = (DEFAULT_ALPHA, 1e-3, 0.01, 0.1)
QUESTIONS, RESTARTS, AT_ONCE = 40, (0, 14, 28), 25_000
TARGETS = {
    "the original wording": lambda draw: 0,
    "the likeliest wording": lambda draw: int(np.argmax(draw.probabilities)),
}


def step(record: EditRecord, pick) -> Step:
    (spec,) = kind_of(record).specs(None, record)
    edits = [Edit(draw.start, draw.end, draw.options[pick(draw)]) for draw in record.draws]
    answers = dict.fromkeys(STYLES, edited(record.original, edits))
    answers["choice"] = "\n".join(f"{n}. {edit.replacement}" for n, edit in enumerate(edits, 1))
    return Step(
        [record],
        {name: (style.write(spec) + style.ending, answers[name]) for name, style in STYLES.items()},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("farad", type=Path)
    parser.add_argument("--audits", type=int, default=1_000_000)
    options = parser.parse_args()
    collections = []
    for owner in owners(
        load_groups(options.farad, REPORT[:100]), 10, FOLDER / "report-owners.json.gz"
    ):
        with Ledger(owner.ledger) as ledger:
            collections.append([record for record in ledger.records() if record.draws][:QUESTIONS])

    rng, result = np.random.default_rng(), {}
    batches = math.ceil(options.audits / AT_ONCE / 4)
    for name, pick in TARGETS.items():
        for kind, restarts in (("audit", ()), ("monitor", RESTARTS)):
            found = np.zeros(len(NOMINAL), int)
            for batch in range(batches):
                steps = [step(record, pick) for record in collections[batch % len(collections)]]
                log10_p = echo_audits(steps, lambda *_: rng.random(AT_ONCE), AT_ONCE, restarts)
                found += (log10_p[:, None] <= np.log10(NOMINAL)).sum(axis=0)
            result[f"{kind}, {name}"] = {"audits": batches * AT_ONCE, "findings": found}
    path = write_result("steering_calibration", {"nominal": NOMINAL, **result})
    print(path.read_text())


if __name__ == "__main__":
    main()
