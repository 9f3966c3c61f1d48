"""A real web server on loopback that puts any `str -> str` function behind HTTP APIs.

    with serve(answer) as server:
        OpenAIEndpoint(server.openai_url, "any")
        JsonEndpoint(server.json_url, server.TEMPLATE, server.ANSWER_PATH)
        server.questions   # every question received, retries included

`faults(question, attempt)` returns None, a name from FAULTS, an HTTP status or a whole Response.
"""

import asyncio
import json
import random
import socket
import threading
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass

import uvicorn
from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, Response, StreamingResponse

FAULTS = ("error", "busy", "hang", "oversized", "malformed", "wrong-shape")
DECOY = "DECOY: retrieved text or reasoning, which is never part of the answer"
IDENTITY = {"id": "reply-1", "model": "served-model"}


def random_faults(rate, kinds=("error", "busy", "malformed", "wrong-shape"), seed=0):
    """Faults that depend on the question and the attempt, not on the order of arrival."""

    def faults(question, attempt):
        rng = random.Random(f"{seed}/{question}/{attempt}")
        return rng.choice(kinds) if rng.random() < rate else None

    return faults


def sse(*events):
    """A response of server-sent events, from JSON values or raw strings."""
    lines = (f"data: {e if isinstance(e, str) else json.dumps(e)}\n\n" for e in events)
    return StreamingResponse(lines, media_type="text/event-stream")


@dataclass
class Received:
    question: str
    body: dict
    headers: dict
    url: str
    at: float


class Server:
    TEMPLATE = '{"session": "{{conversation_id}}", "query": {"text": "{{question}}"}}'
    ANSWER_PATH = "data.answers[0].text"

    def __init__(self, answer, port, faults, api_key, stream):
        self.answer, self.faults, self.api_key, self.stream = answer, faults, api_key, stream
        self.url = f"http://127.0.0.1:{port}"
        self.openai_url, self.json_url = f"{self.url}/v1", f"{self.url}/ask"
        self.requests = []
        self._attempts = Counter()
        self.app = FastAPI()
        self._route("/v1/chat/completions", lambda b: b["messages"][-1]["content"], self._chat)
        self._route("/v1/responses", _last_input, self._response)
        self._route("/ask", lambda b: b["query"]["text"], self._custom)

    @property
    def questions(self):
        return [request.question for request in self.requests]

    def _route(self, path, read, write):
        @self.app.post(path)
        async def handle(request: Request):
            body = await request.json()
            question = read(body)
            headers, url = dict(request.headers), str(request.url)
            self.requests.append(Received(question, body, headers, url, time.monotonic()))
            given = headers.get("authorization")
            if self.api_key and given != f"Bearer {self.api_key}":
                return JSONResponse({"error": {"message": f"Bad key: {given}"}}, 401)
            self._attempts[question] += 1
            if self.faults and (fault := self.faults(question, self._attempts[question])):
                return await _misbehave(fault, request)
            return write(await run_in_threadpool(self.answer, question))

    def _chat(self, text):
        if self.stream:
            deltas = [{"role": "assistant", "reasoning": DECOY}]
            deltas += [{"content": piece} for piece in _pieces(text)]
            chunks = [{**IDENTITY, "choices": [{"delta": delta}]} for delta in deltas]
            end = {**IDENTITY, "choices": [{"delta": {}, "finish_reason": "stop"}]}
            return sse(*chunks, end, "[DONE]")
        message = {"role": "assistant", "content": text, "reasoning_content": DECOY}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return {**IDENTITY, "choices": [choice], "citations": [DECOY]}

    def _response(self, text):
        output = [
            {"type": "reasoning", "content": [{"type": "reasoning_text", "text": DECOY}]},
            {"type": "file_search_call", "results": [{"text": DECOY}]},
            {"type": "message", "content": [{"type": "output_text", "text": text}]},
        ]
        response = {**IDENTITY, "status": "completed", "error": None, "output": output}
        if self.stream:
            deltas = [{"type": "response.output_text.delta", "delta": p} for p in _pieces(text)]
            return sse(*deltas, {"type": "response.completed", "response": response})
        return response

    def _custom(self, text):
        if self.stream:
            events = [{"data": {"answers": [{"text": piece}]}} for piece in _pieces(text)]
            return sse({"data": {"sources": [DECOY]}}, *events)
        return {"data": {"answers": [{"text": text}], "sources": [DECOY]}}


def _last_input(body):
    return body["input"] if isinstance(body["input"], str) else body["input"][-1]["content"]


def _pieces(text):
    return [text[start : start + 7] for start in range(0, len(text), 7)]


async def _misbehave(fault, request):
    match fault:
        case Response():
            return fault
        case int():
            return JSONResponse({"error": {"message": "scripted fault"}}, fault)
        case "error":
            return Response("Internal Server Error", 500)
        case "busy":
            return Response("Slow down", 429, headers={"Retry-After": "0"})
        case "hang":
            while not await request.is_disconnected():
                await asyncio.sleep(0.02)
            return Response(status_code=504)
        case "oversized":
            return StreamingResponse(_endless(), media_type="application/json")
        case "malformed":
            return Response('{"choices": [{"mess', media_type="application/json")
        case "wrong-shape":
            return JSONResponse({"status": "ok"})
    raise ValueError(f"unknown fault {fault!r}")


async def _endless():
    while True:
        yield b" " * 2**20
        await asyncio.sleep(0)


@contextmanager
def serve(answer, *, faults=None, api_key=None, stream=False):
    """Serve `answer` on a free port. With `stream`, every reply is server-sent events."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = Server(answer, listener.getsockname()[1], faults, api_key, stream)
        config = uvicorn.Config(
            server.app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=1
        )
        runner = uvicorn.Server(config)
        thread = threading.Thread(target=runner.run, args=([listener],), daemon=True)
        thread.start()
        while not runner.started:
            assert thread.is_alive(), "the server did not start"
            time.sleep(0.01)
        try:
            yield server
        finally:
            runner.should_exit = True
            thread.join()
