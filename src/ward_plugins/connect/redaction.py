"""Keep credentials out of errors, answers and logs."""

import json
import os
import re
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

from ward_plugins.core.text import without_controls

MASK = "[redacted]"
MAX_ERROR_CHARS = 300

_SECRET_NAME = re.compile(
    r"(key|token|secret|password|passwd|pwd|credentials?|auth|authorization|cookie|sig|signature)$",
    re.IGNORECASE,
)
# Userinfo and queries of URLs, authorization headers, and the most common shape of API key.
_SECRET_SHAPE = re.compile(
    r"(?<=://)[^\s/]+(?=@)|(?<=\S\?)[\w.%-]+=[^\s'\"]+|(?<=Bearer )[\w.~+/=-]{8,}|\bsk-[\w*-]{8,}"
)


def is_secret_name(name: str) -> bool:
    """Whether a header, parameter or variable of this name is likely to hold a credential."""
    return bool(_SECRET_NAME.search(name))


def redact(text: str, secrets: Iterable[str]) -> str:
    """`text` without `secrets`, whether plain or escaped for a URL or for JSON."""
    forms = set()
    for secret in filter(None, secrets):
        escaped = json.dumps(secret)[1:-1]
        forms |= {secret, quote(secret), quote(secret, safe=""), quote_plus(secret)}
        forms |= {escaped, escaped.replace("/", "\\/")}
    for form in sorted(forms, key=lambda form: (-len(form), form)):
        # Local servers take dummy keys such as "x", which must not eat parts of words.
        edge = "" if len(form) >= 6 else r"\w"
        pattern = rf"(?<!{edge}){re.escape(form)}(?!{edge})" if edge else re.escape(form)
        text = re.sub(pattern, MASK, text)
    return text


def summarise(message: str) -> str:
    """Someone else's error message as one short printable line, less whatever looks secret."""
    known = (v for name, v in os.environ.items() if len(v) >= 8 and is_secret_name(name))
    message = _SECRET_SHAPE.sub(MASK, redact(message, known)[: 10 * MAX_ERROR_CHARS])
    line = " ".join(without_controls(message).split())
    return line if len(line) <= MAX_ERROR_CHARS else line[: MAX_ERROR_CHARS - 1] + "…"
