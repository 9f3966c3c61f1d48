"""Really Simple Licensing (RSL 1.0 and its drafts), read for one use: answering from an index."""

import re
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from ward_plugins.errors import WardError
from ward_plugins.notices.declared.rules import (
    STRICTEST_FIRST,
    Declaration,
    PathRule,
    Stance,
    one_line,
    path_pattern,
    web_link,
)

_RSL = "{https://rslstandard.org/rsl}"
# The drafts have "ai-use" and "ai-summarize", and no word for an index.
_COVERS_BOTH = {"all", "ai-all", "ai-use"}
_ANSWERING = _COVERS_BOTH | {"ai-input", "ai-summarize"}
_INDEXING = _COVERS_BOTH | {"ai-index"}
_NO_CHARGE = {"free", "attribution", "training"}


class _Offer(NamedTuple):
    """What one licence says of that use."""

    stance: Stance
    terms: str
    explicit: bool
    link: str | None = None


def read_rsl(content: bytes, url: str, site: str) -> list[PathRule]:
    """The rules for `site` in a licence file or feed. The longest, then the strictest, wins."""
    try:
        root = fromstring(content.lstrip(b" \t\r\n"))
    except (ParseError, ValueError, LookupError) as error:
        raise WardError(
            f"{url} is not well-formed RSL ({one_line(str(error))[:100]}). Read it yourself."
        ) from None
    assets = list(root.iter(f"{_RSL}content"))
    if not assets:
        raise WardError(f"{url} has no <content> in RSL's namespace. Read it yourself.")
    rules = []
    for asset in assets:
        pattern = path_pattern(asset.get("url", ""), site)
        offers = [_offer(licence, asset) for licence in asset.iterfind(f"{_RSL}license")]
        if pattern and offers:
            offer = min(offers, key=_precedence)
            declaration = Declaration(
                protocol="rsl",
                stance=offer.stance,
                declared_at=url,
                pattern=one_line(pattern),
                terms=one_line(offer.terms),
                policy=offer.link or web_link(asset.findtext(f"{_RSL}terms")),
            )
            rank = (-len(pattern.rstrip("*")), STRICTEST_FIRST.index(offer.stance))
            rules.append(PathRule(pattern, rank, declaration))
    return rules


def _precedence(offer: _Offer) -> tuple[bool, int]:
    """Licences are alternatives, so the most generous holds, of those that name the use if any."""
    return not offer.explicit, -STRICTEST_FIRST.index(offer.stance)


def _offer(licence: Element, asset: Element) -> _Offer:
    permitted, prohibited = _uses(licence, "permits"), _uses(licence, "prohibits")
    if barred := prohibited & (_ANSWERING | _INDEXING):
        return _Offer("prohibited", f"prohibits {' '.join(sorted(barred))}", explicit=True)
    if permitted and not permitted & _ANSWERING:
        return _Offer("prohibited", f"permits only {' '.join(sorted(permitted))}", explicit=False)
    conditions, link = [], None
    if permitted and not permitted & _INDEXING:
        conditions.append("ai-index is not among the permitted uses")
    for payment in licence.iterfind(f"{_RSL}payment"):
        kind = payment.get("type") or ("custom" if len(payment) else "free")
        if kind not in _NO_CHARGE:
            conditions.append(f"payment ({kind})")
            link = next(filter(None, (web_link(part.text) for part in payment)), link)
    for tag in ("permits", "prohibits"):
        for limit in licence.iterfind(_RSL + tag):
            if limit.get("type", "usage") != "usage":
                conditions.append(f"{tag} {limit.get('type')} {limit.text or ''}")
    if licence.find(f"{_RSL}reporting") is not None:
        conditions.append("reporting of use")
    if server := asset.get("server"):
        conditions.append("a licence from its server")
        link = link or web_link(server)
    if conditions:
        return _Offer(
            "conditional", f"has conditions: {'; '.join(conditions)}", bool(permitted), link
        )
    return _Offer("permitted", "allows use in AI answers without payment", bool(permitted))


def _uses(licence: Element, tag: str) -> set[str]:
    """RSL 1.0 separates them with spaces, and the drafts with commas."""
    lists = (each for each in licence.iterfind(_RSL + tag) if each.get("type", "usage") == "usage")
    return {use for each in lists for use in re.findall(r"[^\s,]+", (each.text or "").lower())}
