"""report.html: an audit as one self-contained page, for a reader who is not a statistician."""

import base64
import hashlib
import html
import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib.resources import files
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from ward_plugins.audit.report.outcomes import AuditOutcome
from ward_plugins.core.paragraphs import Span
from ward_plugins.notices.scopes import address_of

# Controls, surrogates, and whatever reorders or hides text. Joiners and direction marks stay,
# since Persian, Hindi and emoji need them.
_UNSEEN = re.compile(
    "[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff"
    "\ufff9-\ufffb\U000e0000-\U000e007f]"
)
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


class _Plot(NamedTuple):
    """Positions are percentages from the left and from the top, so that it fits any width."""

    points: list[tuple[float, float]]
    threshold: float
    x_ticks: list[tuple[float, int]]
    y_ticks: list[tuple[float, str]]


def render_page(report: AuditOutcome, commitment: str | None) -> str:
    """A whole HTML document. It runs no script and loads nothing."""
    folder = files(__package__) / "templates"
    style = (folder / "report.css").read_text(encoding="utf-8")
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        odds=_odds, pieces=_pieces, utc=_utc, page=_page, number="{:,.0f}".format
    )
    return environment.from_string((folder / "report.html").read_text(encoding="utf-8")).render(
        report=report,
        plan=report.plan,
        commitment=commitment,
        works={each.name: each.work for each in report.documents},
        own_pages={_page(work.url) for work in report.plan.works if work.url},
        plot=_plot(report),
        threshold=f"1 in {int(1 / report.plan.alpha):,}",
        first_asked={e.document: n for n, e in reversed(list(enumerate(report.exchanges, 1)))},
        has_unseen=any(_UNSEEN.search(e.reply.text) for e in report.exchanges),
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )


def render_notebook(page: str) -> str:
    """The page in a frame, so that neither its styles nor the notebook's reach the other."""
    # In a frame, a link to a section would load the notebook's own address.
    page = page.replace('<a href="#', '<a href="about:srcdoc#')
    return (
        f'<iframe sandbox title="Audit report" srcdoc="{html.escape(page)}" '
        'style="width: 100%; height: 44rem; border: 1px solid #ccc"></iframe>'
    )


def _visible(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return _UNSEEN.sub(lambda match: f"⟨U+{ord(match[0]):04X}⟩", value)
    return value


def _pieces(text: str, spans: Iterable[Span]) -> list[tuple[str, bool]]:
    """The text, cut into what is highlighted and what is not."""
    pieces, done = [], 0
    for start, end in spans:
        pieces += [(text[done:start], False), (text[start:end], True)]
        done = end
    return [*pieces, (text[done:], False)]


def _page(url: str) -> object:
    """The same for each way in which systems write a page's address."""
    if (address := address_of(url)) is None:
        return url
    query = parse_qsl(urlsplit(url).query)
    return address, frozenset(pair for pair in query if not pair[0].startswith("utm_"))


def _odds(log10_p: float, most_digits: int = 9) -> str:
    """A probability as "1 in N", never rounded to look smaller than it is."""
    exponent = -log10_p + 1e-9
    if exponent >= most_digits:
        return f"1 in 10{str(int(exponent)).translate(_SUPERSCRIPTS)}"
    unit = 10 ** (int(exponent) - 2) if exponent >= 6 else 1
    return f"1 in {int(10**exponent / unit) * unit:,}"


def _utc(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def _plot(report: AuditOutcome) -> _Plot:
    heights = [0.0, *(-exchange.log10_p for exchange in report.exchanges)]
    threshold = -math.log10(report.plan.alpha)
    top, last = 1.15 * max(*heights, threshold), max(len(heights) - 1, 1)

    def at(queries: int, height: float) -> tuple[float, float]:
        return round(100 * queries / last, 2), round(100 - 100 * height / top, 2)

    return _Plot(
        points=[at(*point) for point in enumerate(heights)],
        threshold=at(0, threshold)[1],
        x_ticks=[(at(tick, 0)[0], tick) for tick in _ticks(last)],
        y_ticks=[(at(0, tick)[1], _odds(-tick, 7)) for tick in _ticks(top)],
    )


def _ticks(most: float) -> range:
    steps = (factor * 10**power for power in range(12) for factor in (1, 2, 5))
    return range(0, int(most) + 1, next(step for step in steps if most <= 6 * step))
