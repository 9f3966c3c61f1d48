"""One HTTP exchange: bounded in size, and careful with credentials."""

import base64
import json
import logging
import os
import re
import ssl
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from ward_plugins.connect.answers import inspect_reply
from ward_plugins.connect.faults import Failure, check_for_error, status_fault
from ward_plugins.connect.provenance import note_headers
from ward_plugins.connect.redaction import is_secret_name, redact, summarise
from ward_plugins.errors import WardError

MAX_REPLY_BYTES = 16 * 2**20
"""Generous, because a stream wraps every token in a few hundred bytes of JSON."""

VARIABLE = re.compile(r"\$\{(\w+)\}")

_MAX_REDIRECTS = 5
_CONNECT_TIMEOUT = 10.0
_HARMLESS_PARAMETERS = {
    "api-version",
    "api_version",
    "version",
    "model",
    "stream",
    "format",
    "lang",
}
_secrets_in_use: ContextVar[frozenset[str]] = ContextVar("secrets_in_use", default=frozenset())


@dataclass(frozen=True)
class ResponseBody:
    """A reply's JSON: one document, or one for each event or line of a stream."""

    documents: list[Any]
    streamed: bool = False
    done: bool = False
    """The stream ended with the customary `[DONE]`."""


def credential(variable: str) -> str:
    """The value of an environment variable that must be set."""
    value = os.environ.get(variable, "").strip()
    if not value:
        raise WardError(
            f"The environment variable {variable} is not set. Put the credential in it."
        )
    if not (value.isascii() and value.isprintable()):
        raise WardError(f"{variable} holds a line break or a non-ASCII character. Set it again.")
    return value


class Service:
    """A URL and its headers. `${NAME}` in either stands for an environment variable."""

    def __init__(self, url: str, headers: Mapping[str, str] | None) -> None:
        try:
            parts = urlsplit(url.strip())
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or not url.strip().isprintable():
            raise WardError("The URL is not valid. Give it in full, as in https://example.com/v1.")
        self.url = parts
        self.headers = dict(headers or {})
        for header, value in self.headers.items():
            if not (re.fullmatch(r"[\w-]+", header, re.A) and re.fullmatch(r"[ -~]*", value)):
                raise WardError("A header is not valid. Use plain ASCII on one line.")
            if is_secret_name(header) and not VARIABLE.search(value):
                raise WardError(
                    f"The {header} header holds a credential. Put that in an environment variable "
                    "and write ${ITS_NAME} in its place."
                )
        self.variables = VARIABLE.findall(" ".join([url, *self.headers.values()]))

    def public_url(self) -> str:
        """The URL without userinfo, and without any parameter that could be a token."""
        query = urlencode([p for p in parse_qsl(self.url.query) if p[0] in _HARMLESS_PARAMETERS])
        host = self.url.netloc.rpartition("@")[2].lower()
        return f"{self.url.scheme}://{host}{self.url.path.rstrip('/')}?{query}".rstrip("?")

    def secrets(self) -> set[str]:
        """Whatever a server could echo that must go no further."""
        found = {credential(variable) for variable in self.variables}
        user, password = (unquote(_expand(p or "")) for p in (self.url.username, self.url.password))
        if user or password:
            found |= {password or user, base64.b64encode(f"{user}:{password}".encode()).decode()}
        for key, value in parse_qsl(self.url.query, keep_blank_values=True):
            if is_secret_name(key) or (len(value or key) >= 8 and key not in _HARMLESS_PARAMETERS):
                found |= {value or key, value.replace(" ", "+")}
        return found

    async def post(
        self,
        payload: object,
        secrets: set[str],
        *,
        headers: Mapping[str, str] | None = None,
        conversation: str = "",
        hint: str = "",
    ) -> ResponseBody:
        """Send `payload` as JSON, and raise any failure that the reply reports.

        `secrets` are kept out of errors and logs.
        """
        import httpx

        def fill(text: str) -> str:
            return text.replace("{{conversation_id}}", conversation)

        url = _expand(fill(self.url.geturl()))
        sent = httpx.Headers({"Content-Type": "application/json", "Accept-Encoding": "identity"})
        sent.update(headers)
        for header, value in self.headers.items():
            sent[header] = VARIABLE.sub(lambda match: credential(match[1]), fill(value)).strip()
        token = _secrets_in_use.set(frozenset(secrets))
        try:
            response, content = await _exchange(url, sent, json.dumps(payload).encode())
        except httpx.HTTPError as error:
            cause = f"{type(error).__name__}: {error}".removesuffix(": ")
            raise Failure(summarise(redact(cause, secrets))) from None
        finally:
            _secrets_in_use.reset(token)
        note_headers(response.headers, secrets)
        text = content.decode("utf-8-sig", errors="replace")
        if not response.is_success:
            raise status_fault(response.status_code, response.headers, redact(text, secrets), hint)
        try:
            body = _parse(text)
        except (ValueError, RecursionError):
            kind = redact(response.headers.get("content-type", "no content type"), secrets)
            raise Failure(summarise(f"the reply is not valid JSON ({kind})")) from None
        for document in body.documents:
            check_for_error(document, secrets)
            inspect_reply(document)
        return body


def _expand(url: str) -> str:
    return VARIABLE.sub(lambda match: quote(credential(match[1]), safe=""), url)


async def _exchange(url: str, headers: Mapping[str, str], content: bytes) -> tuple[Any, bytes]:
    import httpx

    _guard_logs()
    timeout = httpx.Timeout(None, connect=_CONNECT_TIMEOUT)
    # A client for each question, so that no cookie carries one conversation into the next.
    async with httpx.AsyncClient(verify=_trust(), timeout=timeout) as client:
        request = client.build_request("POST", url, headers=headers, content=content)
        for _ in range(_MAX_REDIRECTS):
            response = await client.send(request, stream=True)
            try:
                if response.next_request is None:
                    return response, await _read(response)
            finally:
                await response.aclose()
            old, new = request.url, response.next_request.url
            moved = (old.scheme, old.host, old.port) != (new.scheme, new.host, new.port)
            if moved or response.next_request.method != "POST":
                place = redact(
                    f"{new.scheme}://{new.netloc.decode()}{new.path}", _secrets_in_use.get()
                )
                raise WardError(
                    f"The endpoint redirects to {summarise(place)}. Nothing was sent there. "
                    "If you trust that address and it is the API, use it as the URL."
                )
            request = response.next_request
    raise WardError("The endpoint redirects in a circle. Check the URL.")


async def _read(response: Any) -> bytes:
    # Other encodings can unpack one network read into gigabytes, before any size check.
    if response.headers.get("content-encoding", "identity").lower() not in ("identity", "gzip"):
        raise Failure("the reply is compressed in a way that was not asked for", retry=False)
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > MAX_REPLY_BYTES:
            raise Failure(f"the reply is larger than {MAX_REPLY_BYTES >> 20} MiB", retry=False)
    return bytes(content)


def _parse(text: str) -> ResponseBody:
    # Judged by the text, since servers that stream unasked often mislabel it too.
    if not text.lstrip().startswith(("data:", "event:", "id:", "retry:", ":")):
        values = _json_values(text)
        return ResponseBody(values, streamed=len(values) > 1)
    documents: list[Any] = []
    for event in re.sub(r"\r\n?", "\n", text).split("\n\n"):
        data = "\n".join(re.findall(r"^data: ?(.*)", event, re.MULTILINE)).strip()
        if data == "[DONE]":
            return ResponseBody(documents, streamed=True, done=True)
        if re.search(r"^event: ?error$", event, re.MULTILINE):
            documents.append({"error": data or "no detail"})
        elif data:
            documents += _json_values(data)
    return ResponseBody(documents, streamed=True)


def _json_values(text: str) -> list[Any]:
    """One JSON value, or one on each line, as Ollama streams them."""
    try:
        return [json.loads(text, strict=False)]
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
    return [json.loads(line, strict=False) for line in text.split("\n") if line.strip()]


@cache
def _trust() -> ssl.SSLContext:
    import httpx

    return httpx.create_ssl_context()


@cache
def _guard_logs() -> None:
    """httpx logs every URL, and httpcore every reply's headers."""

    def scrub(record: logging.LogRecord) -> bool:
        if secrets := _secrets_in_use.get():
            record.msg, record.args = summarise(redact(record.getMessage(), secrets)), ()
        return True

    for logger in ("httpx", "httpcore.connection", "httpcore.http11", "httpcore.proxy"):
        logging.getLogger(logger).addFilter(scrub)
