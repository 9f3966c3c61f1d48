"""Moving an audit's budget to the style of question that works on this target.

The choice follows answers and draws that were scored already, and every factor stays in the
product, so it costs nothing in p.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle, islice

from ward_plugins.audit.planning.questions import Versions
from ward_plugins.audit.scoring.totals import StyleRecord
from ward_plugins.audit.styles import STYLES, Style

# The first questions go one at a time, since each answer may change the style or end the audit.
_SINGLY = 8
_AFTER_A_REFUSAL = 0.15


def rounds(questions: int) -> Iterator[range]:
    """Questions that are chosen together. They never depend on timing, and nor does the result."""
    start = 0
    while start < questions:
        size = 1 if start < _SINGLY else max(4, start // 16)
        yield range(start, min(start + size, questions))
        start += size


def choose_styles(offered: Sequence[Versions], so_far: Mapping[str, StyleRecord]) -> list[str]:
    """A style for each question of one round."""
    records = {name: so_far.get(name, StyleRecord()) for name in STYLES}
    opening = next(iter(STYLES))
    chosen = []
    for versions in offered:
        if len(versions) == 1 or not records[opening].asked:
            name = next(iter(versions))
        else:
            name = max(versions, key=lambda s: promise(STYLES[s], records[s], records[opening]))
        chosen.append(name)
        # Until it has worked once, a style is taken to fail, so a refusal costs one query.
        if (record := records.get(name)) and not record.nats:
            declined = record.declined + STYLES[name].probing
            records[name] = replace(record, asked=record.asked + 1, declined=declined)
    return chosen


def promise(style: Style, record: StyleRecord, opening: StyleRecord) -> float:
    """The evidence to expect of one more question. It takes arrays too, for simulations."""
    nats = (style.hoped_nats * style.patience + record.nats) / (style.patience + record.asked)
    excess = 2 * record.declined - record.asked
    # A target that lacks a document declines every question about it, whatever the style.
    answering = 1 - opening.declined / (opening.asked + 1)
    discount: float = _AFTER_A_REFUSAL ** (style.probing * (excess > 0) * excess * answering)
    return nats * discount


def in_rotation(offered: Sequence[Versions]) -> list[Versions]:
    """For a plan that is fixed beforehand: every other question natural, and the rest in turn."""
    opening, *others = STYLES
    names = cycle([name for other in others for name in (opening, other)])
    return [
        {name: versions[name]} if name in versions else dict(islice(versions.items(), 1))
        for versions, name in zip(offered, names, strict=False)
    ]
