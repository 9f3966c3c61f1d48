"""Any HTTP API that takes a question and gives an answer, both somewhere in JSON."""

import hashlib
import json
import re
import uuid
from collections.abc import Callable, Mapping
from typing import Any

from ward_plugins.connect.answers import outline, select
from ward_plugins.connect.faults import PossibleMisconfiguration, server_message
from ward_plugins.connect.redaction import is_secret_name, redact, summarise
from ward_plugins.connect.streams import ragflow_data, read_events, refuse_unfinished
from ward_plugins.connect.target import Target
from ward_plugins.connect.transport import VARIABLE, ResponseBody, Service, credential
from ward_plugins.errors import WardError

_PLACEHOLDER = re.compile(r"\{\{\s*(question|conversation_id)\s*\}\}|" + VARIABLE.pattern)


class JsonEndpoint(Target):
    """An API that is sent `template`, a JSON value or its text, with POST.

    In the template's strings, `{{question}}` is the question, `{{conversation_id}}` a new UUID
    and `${NAME}` an environment variable. The last two work in `url` and `headers` too.
    `answer_path` leads to the answer in the reply, as in `data.messages[-1].text`.
    """

    remote = True

    def __init__(
        self,
        url: str,
        template: str | Mapping[str, Any] | list[Any],
        answer_path: str,
        *,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self._service = Service(url, headers)
        self._answer_path = answer_path
        try:
            text = template if isinstance(template, str) else json.dumps(template, default=dict)
            self._template = json.loads(text.removeprefix("\ufeff"))
        except (ValueError, TypeError) as error:
            raise WardError(
                f"The request template is not valid JSON ({error}). "
                'Placeholders go inside strings, as in {"query": "{{question}}"}.'
            ) from None
        self._literal_secrets: set[str] = set()
        used: set[str | None] = set()

        def survey(key: str, value: str) -> str:
            used.update(match[1] for match in _PLACEHOLDER.finditer(value))
            self._service.variables += VARIABLE.findall(value)
            if is_secret_name(key) and len(value) >= 8 and not _PLACEHOLDER.search(value):
                self._literal_secrets.add(value)
                return ""
            return value

        public = json.dumps(_map_strings(self._template, survey), sort_keys=True)
        if "question" not in used:
            raise WardError(
                "The request template has no place for the question. "
                'Put {{question}} in a value, as in {"query": "{{question}}"}.'
            )
        # One URL often serves many assistants, told apart by a field of the request.
        digest = hashlib.sha256(f"{public}\n{answer_path}".encode()).hexdigest()[:8]
        self.name = f"{self._service.public_url()} (request {digest})"

    async def ask(self, question: str) -> str:
        secrets = self._service.secrets() | self._literal_secrets
        conversation = str(uuid.uuid4())
        values = {"question": question, "conversation_id": conversation}

        def fill(_: str, value: str) -> str:
            # One pass, so that a placeholder inside a question stays text.
            return _PLACEHOLDER.sub(lambda m: values[m[1]] if m[1] else credential(m[2]), value)

        payload = _map_strings(self._template, fill)
        body = await self._service.post(payload, secrets, conversation=conversation)
        try:
            return redact(self._read(body), secrets)
        except LookupError as error:
            cause = str(error)
        if said := next(filter(None, map(server_message, body.documents)), None):
            cause = f'the server said "{said}", and there is {cause}'
        cause = summarise(redact(cause, secrets))
        raise PossibleMisconfiguration(
            f"no text at {self._answer_path!r}: {cause}. Correct the answer path"
        )

    def _read(self, body: ResponseBody) -> str:
        opening = ragflow_data(body.documents[0]) if body.documents else {}
        if opening.get("session_id") and opening.get("id", "") is None:
            raise WardError(
                "RAGFlow opened a session and sent its greeting, not an answer. Use its "
                "OpenAI-compatible URL, which needs no session: /api/v1/chats_openai/CHAT_ID."
            )
        refuse_unfinished(body.documents, streamed=body.streamed)
        if body.streamed:
            return read_events(body.documents, self._text_of)
        return self._text_of(body.documents[0])

    def _text_of(self, document: object) -> str:
        text = select(document, self._answer_path)
        if not isinstance(text, str | None):
            raise LookupError(f"{outline(text)} in its place")
        return text or ""


def _map_strings(value: Any, change: Callable[[str, str], str], key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _map_strings(item, change, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_map_strings(item, change, key) for item in value]
    return change(key, value) if isinstance(value, str) else value
