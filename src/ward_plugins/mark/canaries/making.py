"""Recording canaries: the template and its question first, then the draws."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field

from ward_plugins.connect import as_own_model
from ward_plugins.core.names import NAME_COUNT
from ward_plugins.core.records import CanaryRecord
from ward_plugins.core.sampling import uniform
from ward_plugins.errors import WardError
from ward_plugins.mark.canaries.outlines import NAMES, NOTICE, Template, outline
from ward_plugins.mark.canaries.retelling import retell
from ward_plugins.mark.canaries.style import unmarked_samples
from ward_plugins.mark.edit.chat import KEY_ENV
from ward_plugins.owner.keys import Key, load_key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.opening import PathLike, open_ledger
from ward_plugins.progress import progress_bar

_MOST = 1000


@dataclass(frozen=True)
class Canary:
    """One paragraph to publish unchanged. `id` is safe as a file name and holds no drawn value."""

    id: str
    text: str = field(repr=False)


def make_canaries(
    count: int,
    *,
    key: str | Key | None = None,
    ledger: PathLike | None = None,
    style: Iterable[str] = (),
    model: object | None = None,
) -> list[Canary]:
    """The ledger's first `count` canaries, after making and committing any that are missing.

    They come from built-in outlines. A chat `model` retells those in the manner of the `style`
    texts, which are not used otherwise.
    """
    if not isinstance(count, int) or not 1 <= count <= _MOST:
        raise WardError(f"The number of canaries must be from 1 to {_MOST:,}, not {count!r}.")
    owner = load_key(key)
    writer = None if model is None else as_own_model(model, KEY_ENV)
    with open_ledger(owner, ledger) as opened:
        records = _first(count, opened)
        if len(records) < count:
            samples = unmarked_samples(style, owner, opened) if writer else []
            templates = _unused(count - len(records), owner, records)
            with progress_bar("New canaries", len(templates), show=bool(writer)) as advance:
                for template in templates:
                    told = retell(template, samples, writer) if writer else template
                    opened.add(_drawn(told, owner))
                    advance(1)
            # Read back, so that processes which raced all hand out the same ones.
            records = _first(count, opened)
    return [Canary(f"tale-{record.id[:12]}", record.published) for record in records]


def _first(count: int, ledger: Ledger) -> list[CanaryRecord]:
    canaries = (record for record in ledger.records() if isinstance(record, CanaryRecord))
    return list(itertools.islice(canaries, count))


def _unused(count: int, key: Key, records: list[CanaryRecord]) -> list[Template]:
    told = " ".join(record.original for record in records)
    templates = (outline(key.fingerprint, number) for number in itertools.count())
    return list(itertools.islice((each for each in templates if each.place not in told), count))


def _drawn(template: Template, key: Key) -> CanaryRecord:
    blank = CanaryRecord(
        original=f"{NOTICE} {template.story}", questions=(template.question,), names=()
    )
    names = (int(uniform(key.draw_key, blank.id, index) * NAME_COUNT) for index in range(NAMES))
    return blank.model_copy(update={"names": tuple(names)})
