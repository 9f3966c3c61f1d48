"""A server that speaks OpenAI's chat completions or Responses API."""

import copy
import os
import re
from collections.abc import Mapping
from types import EllipsisType
from typing import Any, Self

from ward_plugins.connect.faults import Failure, PossibleMisconfiguration, Refusal, server_message
from ward_plugins.connect.redaction import redact, summarise
from ward_plugins.connect.streams import join_pieces
from ward_plugins.connect.target import Target
from ward_plugins.connect.transport import ResponseBody, Service, credential
from ward_plugins.errors import WardError

_TARGET_KEY_ENV = "WARD_API_KEY"
_OPENAI_HOSTS = (
    ".openai.com",
    ".azure.com",
    ".azure.us",
    ".azure.cn",
    ".azure-api.net",
    ".api.cognitive.microsoft.com",
)
_OTHER_LENGTH_FIELD = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


class OpenAIEndpoint(Target):
    """An OpenAI-compatible endpoint.

    `url` is a base URL, or a full one that ends in /chat/completions or /responses. The key is
    read from the environment variable `api_key_env`. The default may be unset, and depends on the
    use: WARD_API_KEY for a system under audit, WARD_MARK_API_KEY for a model that helps to mark.
    `extra_body` adds fields to each request, such as a temperature. `max_tokens` caps each
    answer, and `headers` are sent with each request.
    """

    remote = True

    def __init__(
        self,
        url: str,
        model: str,
        *,
        api_key_env: str | EllipsisType | None = ...,
        max_tokens: int | None = None,
        headers: Mapping[str, str] | None = None,
        extra_body: Mapping[str, Any] | None = None,
    ) -> None:
        self._key_is_default = api_key_env is ...
        if api_key_env is ...:
            api_key_env = _TARGET_KEY_ENV
        # Strict, because a key passed here by mistake would be shown as a variable's name.
        if api_key_env and api_key_env not in os.environ and not _is_variable(api_key_env):
            raise WardError("api_key_env takes the name of an environment variable, not a key.")
        self._service = Service(url, headers)
        path = self._service.url.path.rstrip("/") or "/v1"
        if not path.endswith(("/chat/completions", "/responses")):
            path += "/chat/completions"
        self._service.url = self._service.url._replace(path=path)
        self._responses_api = path.endswith("/responses")
        self._key_env = api_key_env
        self._fields: dict[str, Any] = {"model": model}
        if self._responses_api:  # Or the provider keeps the prompt, which may be unpublished text.
            self._fields["store"] = False
        self._max_tokens, self._length_field = max_tokens, self._likely_length_field()
        self._fields.update(extra_body or {})
        self.name = f"{model} at {self._service.public_url()}"

    def _with_default_key(self, variable: str) -> Self:
        endpoint = copy.copy(self)
        if self._key_is_default:
            endpoint._key_env = variable
        return endpoint

    def _likely_length_field(self) -> str:
        if self._responses_api:
            return "max_output_tokens"
        # OpenAI's reasoning models reject the old name, and many other servers ignore the new.
        official = (self._service.url.hostname or "").endswith(_OPENAI_HOSTS)
        return "max_completion_tokens" if official else "max_tokens"

    async def ask(self, question: str) -> str:
        secrets, headers, hint = self._service.secrets(), {}, ""
        if self._key_is_default and not os.environ.get(self._key_env or "", "").strip():
            hint = f"No key was sent, because {self._key_env} is not set."
        elif self._key_env:
            key = credential(self._key_env)
            secrets.add(key)
            headers["Authorization"] = f"Bearer {key}"
            hint = f"The key was read from {self._key_env}."
        turn = [{"role": "user", "content": question}]

        async def post(length_field: str) -> ResponseBody:
            cap = {} if self._max_tokens is None else {length_field: self._max_tokens}
            payload = {**cap, **self._fields, "input" if self._responses_api else "messages": turn}
            return await self._service.post(payload, secrets, headers=headers, hint=hint)

        field = self._length_field
        try:
            body = await post(field)
        except Failure as failure:
            # Behind a gateway, only the server's complaint tells which name the model takes.
            complains = not failure.retry and "max_completion_tokens" in str(failure)
            if not (complains and self._max_tokens and field in _OTHER_LENGTH_FIELD):
                raise
            body = await post(_OTHER_LENGTH_FIELD[field])
            self._length_field = _OTHER_LENGTH_FIELD[field]
        try:
            answer = _read_response(body) if self._responses_api else _read_chat(body)
        except (LookupError, TypeError, AttributeError):
            said = next(filter(None, map(server_message, body.documents)), "")
            said = said and f' (it says "{summarise(redact(said, secrets))}")'
            raise PossibleMisconfiguration(
                f"the reply is not in OpenAI's format{said}. For another kind of API, use a "
                "request template and an answer path (JsonEndpoint)"
            ) from None
        return redact(answer, secrets)


def _is_variable(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Z_][A-Z0-9_]*", name))


def _read_chat(body: ResponseBody) -> str:
    if body.streamed:  # Chunks that report usage or sources have no choices.
        choices = [chunk["choices"][0] for chunk in body.documents if chunk.get("choices")]
        messages = [choice.get("delta") or choice.get("message") or {} for choice in choices]
        if not choices:
            raise LookupError
    else:
        choices = [body.documents[0]["choices"][0]]
        messages = [choices[0]["message"]]
    if body.streamed and not body.done and not any(c.get("finish_reason") for c in choices):
        raise Failure("the stream ended before the answer did")
    if any(message.get("refusal") for message in messages):
        raise Refusal("the model refused")
    # A RAG server may stream what it retrieved as a tool's message. Only a first chunk has a role.
    role, texts = "assistant", []
    for message in messages:
        role = message.get("role") or role
        if role == "assistant":
            texts.append(_text(message.get("content")))
    return join_pieces(texts)


def _read_response(body: ResponseBody) -> str:
    response = body.documents[0]
    if body.streamed:  # The closing event repeats the whole response.
        closing = ("response.completed", "response.incomplete", "response.failed")
        ends = [event["response"] for event in body.documents if event.get("type") in closing]
        if not ends:
            raise Failure("the stream ended before the answer did")
        response = ends[-1]
    if response.get("status") not in (None, "completed", "incomplete"):
        raise Failure("the server did not complete the response")
    contents = [
        item["content"]
        for item in response["output"]
        if item.get("type") == "message" and item.get("phase") != "commentary"
    ]
    if any(part.get("type") == "refusal" for content in contents for part in content):
        raise Refusal("the model refused")
    return "\n\n".join(map(_text, contents))


def _text(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list):
        raise TypeError
    return "".join(part["text"] for part in content if part.get("type") in ("text", "output_text"))
