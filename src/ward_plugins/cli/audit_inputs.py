"""From ward-audit's options to a target and a source of questions."""

import json
from pathlib import Path
from typing import Any

from ward_plugins.connect import JsonEndpoint, OpenAIEndpoint, Target
from ward_plugins.documents import read_documents
from ward_plugins.errors import WardError


def make_target(
    url: str | None,
    *,
    model: str | None,
    template: str | None,
    answer_path: str | None,
    headers: list[str],
    api_key_env: str | None,
    max_tokens: int | None,
    extra_body: str | None,
) -> Target | None:
    for_openai = any((model, api_key_env, max_tokens, extra_body))
    if url is None:
        if for_openai or template or answer_path or headers:
            raise WardError("Give the endpoint's address with --url.")
        return None
    if template and answer_path and not for_openai:
        return JsonEndpoint(url, _inline_or_file(template), answer_path, headers=_headers(headers))
    if model and not (template or answer_path):
        key: dict[str, Any] = {"api_key_env": api_key_env} if api_key_env else {}
        return OpenAIEndpoint(
            url,
            model,
            max_tokens=max_tokens,
            headers=_headers(headers),
            extra_body=_fields(extra_body) if extra_body else None,
            **key,
        )
    raise WardError(
        "With --url, give either --model (OpenAI-compatible; it also takes --api-key-env, "
        "--max-tokens and --extra-body), or both --template and --answer-path (any JSON API)."
    )


def make_questions(
    file: Path | None, url: str | None, model: str | None
) -> dict[str, list[str]] | Target | None:
    if (url is None) != (model is None) or (file and url):
        raise WardError("Give either --questions, or both --questions-url and --questions-model.")
    if url and model:
        return OpenAIEndpoint(url, model)
    if file is None:
        return None
    if file.suffix.lower() not in (".csv", ".tsv", ".jsonl", ".ndjson"):
        raise WardError(f"{file} must be CSV or JSONL, with the fields 'document' and 'question'.")
    questions: dict[str, list[str]] = {}
    for row in read_documents(file, text_field="question", id_field="document"):
        if row.id.startswith(f"{file.name}:"):  # The reader's stand-in for a missing id.
            raise WardError(f"{row.id}: the question needs its document's id, under 'document'.")
        questions.setdefault(row.id, []).append(row.text.strip())
    return questions


def _headers(lines: list[str]) -> dict[str, str]:
    # No line is repeated in an error, since it may hold a credential.
    if not all(":" in line for line in lines):
        raise WardError("Write each --header as 'Name: value'.")
    return {name.strip(): value.strip() for name, value in (line.split(":", 1) for line in lines)}


def _inline_or_file(value: str) -> str:
    if value.lstrip().startswith(("{", "[")):
        return value
    try:
        return Path(value).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError):
        raise WardError(
            "--template and --extra-body take JSON, or the path of a UTF-8 file that holds it. "
            "Check the path."
        ) from None


def _fields(value: str) -> dict[str, Any]:
    try:
        fields = json.loads(_inline_or_file(value))
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise WardError("""--extra-body must be a JSON object, such as '{"temperature": 0}'.""")
    return fields
