"""The ways in which one attempt goes wrong, and which of them another attempt may cure."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from ward_plugins.connect.redaction import redact, summarise
from ward_plugins.errors import WardError

MAX_RETRY_AFTER = 120.0
"""The longest pause that is made for a server."""

OUTAGE_RETRY_AFTER = 600.0
"""A server that asks for a longer pause than this is taken to be unavailable."""

_NEXT_STEPS = {
    401: "Check the credential.",
    404: "Check the URL and the model name.",
    405: "Check the URL: questions are sent with POST.",
    407: "Check the proxy's credentials.",
    410: "Check the URL and the model name.",
}
# Not the bare word "quota", which several providers also use for a limit per minute.
_EXHAUSTED = re.compile(
    r"insufficient[_ ](?:quota|credits?|balance)|provider_quota_exceeded|credit balance is too low"
    r"|(?:daily|weekly|monthly)[_ ](?:\w+[_ ])?(?:limit|quota)",
    re.IGNORECASE,
)
_MODERATED = re.compile(
    r"content[_ ]?(?:filter|policy|management policy|moderation)|flagged|moderation_blocked"
    r"|guardrail|ResponsibleAIPolicyViolation|data_inspection_failed",
    re.IGNORECASE,
)
_REFUSAL_ERRORS = {"ModelRefusalError", "ContentFilterFinishReasonError", "OpenAIRefusalError"}


class TargetUnavailable(WardError):
    """The target is down or out of quota. What was not answered can be asked again later."""


class Refusal(Exception):
    """The target works, but gave no answer to this question."""


class Failure(Exception):
    """An attempt failed. The message is short and free of secrets."""

    def __init__(self, message: str, *, retry: bool = True, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry = retry
        self.retry_after = retry_after


class PossibleMisconfiguration(Failure):
    """A fault of this one question, unless no question at all gets through."""


def status_fault(status: int, headers: Mapping[str, str], detail: str, hint: str = "") -> Exception:
    """What an HTTP error means. `detail` is the server's text, with known secrets removed."""
    cause = summarise(f"HTTP {status}: {detail}" if detail.strip() else f"HTTP {status}")
    if status in _NEXT_STEPS:
        step = f"{_NEXT_STEPS[status]} {hint if status == 401 else ''}".strip()
        return WardError(f"The target rejected the request ({cause}). {step}")
    if status == 402 or _EXHAUSTED.search(detail):
        return _out_of_quota(cause)
    if status in (400, 403, 422, 451) and _MODERATED.search(detail):
        return Refusal("blocked by a content filter")
    if status == 403:  # A firewall gives this for one question, and a bad key for all of them.
        step = f"Check that the credential may use this service and model. {hint}".strip()
        return PossibleMisconfiguration(f"{cause}. {step}", retry=False)
    if not (status >= 500 or status in (408, 409, 425, 429)):
        return Failure(cause, retry=False)
    if (pause := retry_after(headers)) > OUTAGE_RETRY_AFTER:
        return TargetUnavailable(
            f"The target asks for a pause of {pause / 60:,.0f} minutes ({cause}). "
            "Run this again after that."
        )
    return Failure(cause, retry_after=min(pause, MAX_RETRY_AFTER))


def _out_of_quota(cause: str) -> TargetUnavailable:
    return TargetUnavailable(
        f"The account has no quota left ({cause}). Check its billing, or run this again once the "
        "quota is renewed."
    )


def check_for_error(document: object, secrets: set[str]) -> None:
    """Some servers report an error with status 200, and a stream has no other way."""
    if not isinstance(document, dict) or not (error := _reported_error(document)):
        return
    detail = redact(json.dumps(error, ensure_ascii=False), secrets)
    cause = summarise(f"the server reported an error: {detail}")
    if _EXHAUSTED.search(detail):
        raise _out_of_quota(cause)
    raise Refusal("blocked by a content filter") if _MODERATED.search(detail) else Failure(cause)


def _reported_error(document: dict[str, object]) -> object:
    for part in (document, document.get("response")):
        if isinstance(part, dict) and (error := part.get("error")):
            return error
    code, data, message = document.get("code"), document.get("data"), server_message(document)
    # Success has many codes, so another code counts only with no data or in HTTP's error range.
    bad_code = (
        isinstance(code, int)
        and code not in (0, 200)
        and (400 <= code < 600 or ("data" in document and not data))
        and message.lower() not in ("", "ok", "success")
    )
    labelled = "error" in (document.get("type"), document.get("event"), document.get("status"))
    if bad_code or labelled or document.get("success") is False:
        return {"code": code, "message": message} if message else document
    # A Dify workflow, unlike one of its nodes, has no way to recover.
    whole = document.get("event") in (None, "workflow_finished")
    is_workflow = whole and "workflow_run_id" in document
    if is_workflow and isinstance(data, dict) and data.get("status") in ("failed", "stopped"):
        return data.get("error") or "the workflow was stopped"
    return None


def server_message(document: object) -> str:
    """What a reply says for itself, in the fields where servers explain a failure."""
    fields = document if isinstance(document, dict) else {}
    said = (fields.get(key) for key in ("message", "msg", "retmsg", "detail"))
    return next((text for text in said if isinstance(text, str) and text), "")


def retry_after(headers: Mapping[str, str]) -> float:
    """The pause in seconds that a reply's headers ask for."""
    for name in ("retry-after-ms", "x-ms-retry-after-ms"):
        if re.fullmatch(r"\d+(\.\d*)?", value := headers.get(name, "").strip(), re.ASCII):
            return float(value) / 1000
    header = headers.get("retry-after", "")
    try:
        seconds = float(header)
    except ValueError:
        try:
            date = parsedate_to_datetime(header)
        except (ValueError, OverflowError):
            return 0.0
        seconds = (date.replace(tzinfo=date.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return seconds if seconds > 0 else 0.0


def classify(error: Exception) -> Exception:
    """Any exception from a target as a WardError, a Refusal or a Failure."""
    if isinstance(error, WardError | Refusal | Failure):
        return error
    if any(base.__name__ in _REFUSAL_ERRORS for base in type(error).__mro__):
        return Refusal("the model refused")
    # The errors of httpx, requests and the model providers' clients all carry their response.
    response = getattr(error, "response", None)
    status = getattr(response, "status_code", None)
    if isinstance(status, int) and status >= 400:
        return status_fault(status, getattr(response, "headers", {}), str(error))
    return Failure(summarise(f"{type(error).__name__}: {error}".removesuffix(": ")))
