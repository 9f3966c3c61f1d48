"""Recording canaries: the template, its question and its line-up first, then the draws."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from random import Random

from ward_plugins.connect import Target, as_own_model
from ward_plugins.core.records import CanaryRecord
from ward_plugins.core.sampling import uniform
from ward_plugins.errors import WardError
from ward_plugins.mark.canaries.notes import write_note
from ward_plugins.mark.canaries.style import Samples
from ward_plugins.mark.canaries.template import MOST_NAMES, Template
from ward_plugins.mark.canaries.writing import write_page
from ward_plugins.mark.edit.chat import KEY_ENV
from ward_plugins.owner.keys import Key, load_key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.ledger.documents import now
from ward_plugins.owner.opening import PathLike, open_ledger
from ward_plugins.progress import progress_bar

_MOST = 1000


@dataclass(frozen=True)
class Canary:
    """Text to publish. `id` is safe as a file name and holds no drawn value."""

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

    Args:
        count: From 1 to 1,000.
        key: A key or its name. Optional if there is only one.
        ledger: The ledger's file, if it is not the key's usual one.
        style: The texts of your documents, marked or not. Each new canary takes its subject from
            one of the first 200.
        model: A chat model, which writes each canary as a whole page in the manner of `style`. It
            sees two of the texts as they were before marking, and no key or drawn name. Without
            one, a canary is a paragraph in English.
    """
    if not isinstance(count, int) or not 1 <= count <= _MOST:
        raise WardError(f"The number of canaries must be from 1 to {_MOST:,}, not {count!r}.")
    owner = load_key(key)
    writer = None if model is None else as_own_model(model, KEY_ENV)
    with open_ledger(owner, ledger) as opened:
        records = _first(count, opened)
        if missing := count - len(records):
            samples = Samples(style, owner, opened, _chance(owner, "subjects", 0))
            with progress_bar("New canaries", missing, show=bool(writer)) as advance:
                for _ in range(missing):
                    records.append(_drawn(_template(owner, records, samples, writer), owner))
                    with opened.writing():
                        # A monitor waits until a provider has had time to ingest it.
                        opened.set_fact(f"made/{opened.add(records[-1]).id}", now())
                    advance(1)
            # Read back, so that processes which raced all hand out the same ones.
            records = _first(count, opened)
    return [Canary(_id(each), each.before + each.published + each.after) for each in records]


def _first(count: int, ledger: Ledger) -> list[CanaryRecord]:
    canaries = (record for record in ledger.records() if isinstance(record, CanaryRecord))
    return list(itertools.islice(canaries, count))


def _id(record: CanaryRecord) -> str:
    """The question's names, as a page's address might have. Version 1 keeps its file names."""
    if record.lineup is None:
        return f"tale-{record.id[:12]}"
    names = re.findall(r"(?<![A-Za-z])[A-Z][a-z]+", record.questions[0][1:])
    return "-".join([*map(str.lower, names[:4]), str(int(record.id, 16) % 100_000)])


def _chance(key: Key, purpose: str, number: int) -> Random:
    """Secret, and independent of every draw, whose labels are the ids of records."""
    return Random(int(uniform(key.draw_key, f"canary {purpose}", number) * 2**53))


def _template(
    key: Key, earlier: Sequence[CanaryRecord], samples: Samples, writer: Target | None
) -> Template:
    number = len(earlier)
    chance = _chance(key, "text", number)
    if writer:
        return write_page(samples.for_canary(number), chance, writer, earlier)
    try:
        return write_note(samples.for_canary(number), chance)
    except WardError:
        # Text with an unrecorded mark lends no topic, and a note can do without one.
        return write_note([], chance)


def _drawn(template: Template, key: Key) -> CanaryRecord:
    paragraph, question, lineup, before, after = template
    blank = CanaryRecord(
        original=paragraph,
        questions=(question,),
        names=(),
        lineup=lineup,
        before=before,
        after=after,
    )
    numbers = [number for number in range(MOST_NAMES) if f"[[{number}]]" in paragraph]
    names = (int(uniform(key.draw_key, blank.id, number) * lineup.size) for number in numbers)
    return blank.model_copy(update={"names": tuple(names)})
