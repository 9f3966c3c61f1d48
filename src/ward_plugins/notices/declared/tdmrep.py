"""The TDM Reservation Protocol's file, /.well-known/tdmrep.json."""

import json
from collections.abc import Callable

from ward_plugins.errors import WardError
from ward_plugins.notices.declared.rules import (
    Declaration,
    PathRule,
    Stance,
    one_line,
    path_pattern,
    web_link,
)

_TERMS: dict[Stance, str] = {
    "prohibited": "text and data mining rights are reserved",
    "conditional": "text and data mining rights are reserved, and a policy says how to get them",
    "permitted": "text and data mining rights are not reserved",
}


def read_tdmrep(content: bytes, url: str, warn: Callable[[str], None]) -> list[PathRule]:
    """The file's rules. The first that matches a URL decides."""
    try:
        entries = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise WardError(f"{url} is not JSON ({one_line(str(error))}). Read it yourself.") from None
    if not isinstance(entries, list):
        raise WardError(f"{url} is not a JSON array, as TDMRep requires. Read it yourself.")
    rules, invalid = [], 0
    for place, entry in enumerate(entries):
        fields = entry if isinstance(entry, dict) else {}
        location, reservation = fields.get("location"), fields.get("tdm-reservation")
        pattern = path_pattern(location, url) if isinstance(location, str) else None
        declaration = None  # The protocol takes any other value to leave the rights unset.
        if pattern and type(reservation) in (int, float) and reservation in (0, 1):
            policy = web_link(fields.get("tdm-policy")) if reservation else None
            reserved: Stance = "conditional" if policy else "prohibited"
            stance = reserved if reservation else "permitted"
            declaration = Declaration(
                protocol="tdmrep",
                stance=stance,
                declared_at=url,
                pattern=one_line(pattern),
                terms=_TERMS[stance],
                policy=policy,
            )
        invalid += declaration is None
        if pattern:
            rules.append(PathRule(pattern, (place,), declaration))
    if invalid:
        warn(
            f"{url}: {invalid} of {len(entries)} rules declare nothing, because they lack a "
            "location on that site or a tdm-reservation of 0 or 1."
        )
    return rules
