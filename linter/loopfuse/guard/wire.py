"""Reads model requests and replies off the wire, in any provider's format."""

from __future__ import annotations

import json
import re
from binascii import a2b_base64
from functools import lru_cache
from typing import Any

from .usage import Usage, gather_counts, reported

# Endpoints that are known by their path. Any other is known by its body: a model, and something to send to it.
_PAID = re.compile(
    r"/chat/completions$|/v1/(messages|responses|completions|embeddings|predictions|videos)$|/v1/(messages/)?batches$"
    r"|/v1/(images|audio)/|/threads/([^/]+/)?runs(/[^/]+/submit_tool_outputs)?$|/openai/deployments/"
    r"|/models/[^/]+:\w*(generate|embed|predict)\w*$|/model/.+/(converse|invoke)[\w-]*$",
    re.IGNORECASE,
)
_FREE = re.compile(r"(count_?tokens|input_tokens|tokenize|moderations|cancel|operation)(:\w+)?$", re.IGNORECASE)
_NOT_A_TURN = re.compile(r"embed|rerank|/images/|/audio/|/videos|/batches", re.IGNORECASE)
_MODEL_IN_PATH = re.compile(r"/(?:models?|deployments)/([^/]+?)(?::[a-zA-Z]+$|/)")
_PROMPTS = ("messages", "input", "contents", "prompt", "message")
_PREAMBLES = ("system", "instructions", "systemInstruction")
_VOLATILE = frozenset(("id", "tool_call_id", "tool_use_id", "call_id", "toolUseId", "cache_control"))
_PAYLOADS = frozenset(("response", "json", "output"))
_ARGUMENTS = ("arguments", "args", "input", "partial_json", "action")
_TEXTS = frozenset(("text", "content", "response", "delta", "completion", "generation"))
_THOUGHTS = frozenset(("thinking", "reasoning", "reasoning_content"))
_NOT_OUTPUT = frozenset(("tools", "tool_choice", "instructions", "metadata", "usage", "logprobs", "context", "data"))
_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete")
_BASE64 = re.compile(rb"(?<![\w+/])[A-Za-z0-9+/]{2000,}")
_BYTES_A_TOKEN, _TOKENS_AN_ATTACHMENT = 4, 1500


def parse(data: bytes | str) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


class Request:
    """A request's body is long, and is parsed only when something needs it."""

    def __init__(self, path: str, body: bytes, *, is_turn: bool) -> None:
        self.path, self.body, self.is_turn = path, body, is_turn
        self._fields: dict[str, Any] | None = None

    @property
    def fields(self) -> dict[str, Any]:
        if self._fields is None:
            self._fields = fields if isinstance(fields := parse(self.body), dict) else {}
        return self._fields

    @property
    def model(self) -> str:
        named = _MODEL_IN_PATH.search(self.path)
        return str(self.fields.get("model") or (named[1].replace("%3A", ":") if named else ""))

    def fingerprint(self) -> int:
        return hash((len(self.body), self.body[:2000], self.body[-2000:]))

    def estimate(self) -> int:
        text, attachments = _BASE64.subn(b"", self.body if self.fields else b"")  # an upload is not text
        return len(text) // _BYTES_A_TOKEN + attachments * _TOKENS_AN_ATTACHMENT

    def situation(self) -> list[Any]:
        """What the model is answering: its task, and the results since it last spoke."""
        prompt = next((self.fields[key] for key in _PROMPTS if key in self.fields), self.body)
        if isinstance(prompt, list):
            opening = next((at for at, message in enumerate(prompt) if _from_model(message)), len(prompt))
            end = len(prompt)
            while end > opening and _from_model(prompt[end - 1]):  # a prefilled answer
                end -= 1
            start = end
            while start > opening and not _from_model(prompt[start - 1]):
                start -= 1
            prompt = _without_ids(prompt[:opening] + prompt[start:end])
        return [prompt, *map(self.fields.get, _PREAMBLES)]


def model_request(method: str, path: str, body: bytes) -> Request | None:
    free, paid, is_turn = _classify(path)
    if method != "POST" or free:
        return None
    request = Request(path, body, is_turn=is_turn)
    if paid or (b'"model"' in body and "model" in request.fields and not request.fields.keys().isdisjoint(_PROMPTS)):
        return request
    return None


@lru_cache(maxsize=64)
def _classify(path: str) -> tuple[bool, bool, bool]:
    return bool(_FREE.search(path)), bool(_PAID.search(path)), not _NOT_A_TURN.search(path)


def _from_model(message: Any) -> bool:
    return isinstance(message, dict) and (
        message.get("role") in ("assistant", "model") or str(message.get("type")).endswith(("_call", "reasoning"))
    )


def _without_ids(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_ids(item) for item in value]
    if isinstance(value, dict):
        return {k: v if k in _PAYLOADS else _without_ids(v) for k, v in value.items() if k not in _VOLATILE}
    return value


class Reply:
    """A reply, fed as it arrives: one JSON document, server-sent events, JSON lines or AWS event frames."""

    def __init__(self, content_type: str = "") -> None:
        self.counts: dict[str, int] = {}
        self.model = ""
        self.finished = False
        self._framed = "amazon.eventstream" in content_type
        self._lined = "event-stream" in content_type or "ndjson" in content_type
        self._binary = content_type.startswith(("audio/", "image/", "video/"))
        self._buffer = bytearray()
        self._text: list[str] = []
        self._tools: list[tuple[str, list[Any]]] = []
        self._characters = 0

    def feed(self, data: bytes) -> None:
        if self._binary:
            return
        buffer = self._buffer
        buffer += data
        if self._lined and b"\n" in data:
            whole, _, self._buffer = buffer.rpartition(b"\n")
            self._take_lines(bytes(whole))
        while self._framed and len(buffer) >= 16 and len(buffer) >= (size := int.from_bytes(buffer[:4], "big")):
            event = parse(bytes(buffer[12 + int.from_bytes(buffer[4:8], "big") : size - 4]))
            self.take(parse(a2b_base64(event["bytes"])) if isinstance(event, dict) and "bytes" in event else event)
            del buffer[: max(size, 16)]

    def end(self) -> None:
        rest, self._buffer = bytes(self._buffer), bytearray()
        document = parse(rest) if rest else None
        if document is None:
            self._take_lines(rest)  # a stream under the wrong content type, or with no last newline
        for event in document if isinstance(document, list) else [document]:
            self.take(event)

    def take(self, event: Any) -> None:
        if not isinstance(event, dict):
            return
        gather_counts(event, self.counts)
        whole = event.get("response") or event.get("message")
        if not isinstance(whole, dict):
            whole = event
        elif whole.get("output"):  # the Responses API closes a stream by saying it all again
            self._text, self._tools = [], []
        self.model = str(event.get("model") or whole.get("model") or event.get("modelVersion") or self.model)
        self.finished = self.finished or event.get("type") in _LAST_EVENTS or event.get("done") is True
        self._collect(event)

    def usage(self, request: Request | None) -> Usage:
        """What the provider has reported, or else an estimate."""
        if known := reported(self.counts):
            return known
        tokens_in, tokens_out = request.estimate() if request else 0, self._characters // _BYTES_A_TOKEN
        return Usage(tokens_in, tokens_out, estimated=tokens_in + tokens_out)

    def actions(self) -> list[tuple[str, Any]]:
        """The tools that the model called, with their arguments; or else what it said."""
        found: list[tuple[str, Any]] = []
        for name, parts in self._tools:
            text = "".join(part for part in parts if isinstance(part, str))
            found.append((name, (parse(text) or text) if text else parts[-1] if parts else None))
        return found or ([("reply", "".join(self._text))] if self._text else [])

    def _take_lines(self, lines: bytes) -> None:
        for line in lines.splitlines():
            if line.startswith((b"data: [DONE]", b"data:[DONE]")):
                self.finished = True
            elif line.startswith((b"data:", b"{")):
                self.take(parse(line.removeprefix(b"data:")))

    def _collect(self, node: dict[str, Any]) -> None:
        name = node.get("name") or (node.get("type") if "action" in node else None)
        if name and isinstance(name, str):
            self._tools.append((name, []))
        for key, value in node.items():
            if not value or key in _NOT_OUTPUT:
                continue
            if key in _ARGUMENTS and self._tools:
                self._tools[-1][1].append(value)
                self._characters += len(str(value))
            elif isinstance(value, str):
                if key in _TEXTS:
                    self._text.append(value)
                if key in _TEXTS or key in _THOUGHTS:
                    self._characters += len(value)
            elif isinstance(value, dict):
                self._collect(value)
            elif isinstance(value, list) and isinstance(value[0], dict):
                for item in value:
                    if isinstance(item, dict):
                        self._collect(item)
