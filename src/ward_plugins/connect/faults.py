"""The ways in which one attempt goes wrong, and which of them another attempt may cure."""

from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from ward_plugins.connect.redaction import summarise
from ward_plugins.errors import WardError

MAX_RETRY_AFTER = 120.0

_NEXT_STEPS = {
    401: "Check the credential.",
    402: "Check the account's billing.",
    403: "Check that the credential may use this service and model.",
    404: "Check the URL and the model name.",
    405: "Check the URL: questions are sent with POST.",
    407: "Check the proxy's credentials.",
    410: "Check the URL and the model name.",
}


class Refusal(Exception):
    """The target works, but gave no answer to this question."""


class Failure(Exception):
    """An attempt failed. The message is short and free of secrets."""

    def __init__(self, message: str, *, retry: bool = True, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry = retry
        self.retry_after = retry_after


class MalformedReply(Failure):
    """A reply with no answer at the expected place: a passing fault, or a wrong setting."""


def status_fault(status: int, headers: Mapping[str, str], detail: str, hint: str = "") -> Exception:
    """What an HTTP error means. `detail` is the server's text, with known secrets removed."""
    cause = summarise(f"HTTP {status}: {detail}" if detail.strip() else f"HTTP {status}")
    if status in _NEXT_STEPS:
        step = f"{_NEXT_STEPS[status]} {hint if status in (401, 403) else ''}".strip()
        return WardError(f"The target rejected the request ({cause}). {step}")
    if "insufficient_quota" in detail:
        return WardError(f"The account has no quota left ({cause}). Check its billing.")
    if status == 400 and "content_filter" in detail:
        return Refusal("blocked by a content filter")
    passing = status >= 500 or status in (408, 409, 425, 429)
    return Failure(cause, retry=passing, retry_after=retry_after(headers.get("retry-after", "")))


def retry_after(header: str) -> float:
    """The pause that a Retry-After header asks for, as seconds or as a date; capped."""
    try:
        seconds = float(header)
    except ValueError:
        try:
            date = parsedate_to_datetime(header)
        except (ValueError, OverflowError):
            return 0.0
        seconds = (date.replace(tzinfo=date.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return min(seconds, MAX_RETRY_AFTER) if seconds > 0 else 0.0


def classify(error: Exception) -> Exception:
    """Any exception from a target as a WardError, a Refusal or a Failure."""
    if isinstance(error, WardError | Refusal | Failure):
        return error
    # The errors of httpx, requests and the model providers' clients all carry their response.
    response = getattr(error, "response", None)
    status = getattr(response, "status_code", None)
    if isinstance(status, int) and status >= 400:
        return status_fault(status, getattr(response, "headers", {}), str(error))
    return Failure(summarise(f"{type(error).__name__}: {error}".removesuffix(": ")))
