"""One turn of a conversation, in each provider's wire format."""

import base64
import json
import struct
import zlib
from collections import namedtuple

Turn = namedtuple("Turn", "model tool text call_id cached")


def to(path, body, turn):
    """Return a JSON document, or a stream's content type and chunks."""
    if path.endswith("/embeddings"):
        usage = {"prompt_tokens": 1000, "total_tokens": 1000}
        return {"model": turn.model, "data": [{"index": 0, "embedding": [0.5]}], "usage": usage}
    if "/model/" in path:
        return bedrock(path, turn)
    if "enerateContent" in path:
        return gemini(turn, "stream" in path)
    if path.endswith("/api/chat"):
        return ollama(turn, body.get("stream"))
    if path.endswith("/messages"):
        return sse(anthropic_events(turn)) if body.get("stream") else anthropic(turn)
    if path.endswith("/responses"):
        return responses(turn, body.get("stream"))
    return chat(turn, body)


def sse(events, end=()):
    def encode(event):
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event)}\n\n".encode()

    return "text/event-stream", [*map(encode, events), *end]


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def chat(turn, body):
    reply = {"id": "c", "object": "chat.completion", "created": 0, "model": turn.model}
    usage = {"prompt_tokens": 900, "completion_tokens": 100, "total_tokens": 1000}
    usage["prompt_tokens_details"] = {"cached_tokens": turn.cached}
    finish, arguments = "tool_calls" if turn.tool else "stop", json.dumps(turn.tool)
    call = {"id": turn.call_id, "type": "function", "function": {"name": "search", "arguments": arguments}}
    if not body.get("stream"):
        message = {"content": None, "tool_calls": [call]} if turn.tool else {"content": turn.text}
        choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
        return {**reply, "choices": [choice], "usage": usage}
    deltas = [{"content": part} for part in halves(turn.text)]
    if turn.tool:
        calls = [{**call, "function": {"name": "search", "arguments": ""}}]
        calls += [{"function": {"arguments": part}} for part in halves(arguments)]
        deltas = [{"tool_calls": [{"index": 0, **part}]} for part in calls]
    choices = [{"delta": delta} for delta in ({"role": "assistant"}, *deltas)]
    choices.append({"delta": {}, "finish_reason": finish})
    reply["object"] = "chat.completion.chunk"
    events = [{**reply, "choices": [{"index": 0, **choice}]} for choice in choices]
    if (body.get("stream_options") or {}).get("include_usage"):
        events.append({**reply, "choices": [], "usage": usage})
    return sse(events, [b"data: [DONE]\n\n"])


def responses(turn, stream):
    text = {"type": "output_text", "text": turn.text, "annotations": []}
    item = {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": [text]}
    if turn.tool:
        item = {"type": "function_call", "call_id": turn.call_id, "name": "search", "arguments": json.dumps(turn.tool)}
    usage = {"input_tokens": 900, "output_tokens": 100, "total_tokens": 1000}
    usage.update(input_tokens_details={"cached_tokens": turn.cached}, output_tokens_details={"reasoning_tokens": 40})
    opened = {"id": "r", "object": "response", "created_at": 0, "model": turn.model, "output": [], "usage": None}
    reply = {**opened, "status": "completed", "output": [item], "usage": usage}
    events = [
        {"type": "response.created", "response": opened},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": reply},
    ]
    return sse(events) if stream else reply


def anthropic(turn):
    use = {"type": "tool_use", "id": turn.call_id, "name": "search", "input": turn.tool}
    block, stop = (use, "tool_use") if turn.tool else ({"type": "text", "text": turn.text}, "end_turn")
    usage = {"input_tokens": 900 - turn.cached, "cache_read_input_tokens": turn.cached, "output_tokens": 100}
    reply = {"id": "m", "type": "message", "role": "assistant", "model": turn.model}
    return {**reply, "content": [block], "stop_reason": stop, "usage": usage}


def anthropic_events(turn):
    reply = anthropic(turn)
    if turn.tool:
        empty = {**reply["content"][0], "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": part} for part in halves(json.dumps(turn.tool))]
    else:
        empty = {"type": "text", "text": ""}
        deltas = [{"type": "text_delta", "text": part} for part in halves(turn.text)]
    opened = {**reply, "content": [], "stop_reason": None, "usage": {**reply["usage"], "output_tokens": 1}}
    return [
        {"type": "message_start", "message": opened},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}, "usage": {"output_tokens": 100}},
        {"type": "message_stop"},
    ]


def gemini(turn, stream):
    def chunk(part, out):
        usage = {"promptTokenCount": 900, "cachedContentTokenCount": turn.cached, "candidatesTokenCount": out}
        usage.update(thoughtsTokenCount=40, totalTokenCount=940 + out)
        return {"candidates": [{"content": {"role": "model", "parts": [part]}}], "usageMetadata": usage}

    last = chunk({"functionCall": {"name": "search", "args": turn.tool}} if turn.tool else {"text": turn.text}, 60)
    return sse([chunk({"text": ""}, 1), last]) if stream else last


def ollama(turn, stream):
    message = {"role": "assistant", "content": "" if turn.tool else turn.text}
    if turn.tool:
        message["tool_calls"] = [{"function": {"name": "search", "arguments": turn.tool}}]
    done = {"model": turn.model, "done": True, "prompt_eval_count": 900, "eval_count": 100}
    lines = [
        {"model": turn.model, "message": message, "done": False},
        {**done, "message": {"role": "assistant", "content": ""}},
    ]
    chunks = [json.dumps(line).encode() + b"\n" for line in lines]
    return ("application/x-ndjson", chunks) if stream else {**done, "message": message}


def bedrock(path, turn):
    use = {"toolUseId": turn.call_id, "name": "search"}
    usage = {"inputTokens": 900 - turn.cached, "cacheReadInputTokens": turn.cached, "outputTokens": 100}
    usage["totalTokens"] = 1000
    stop = {"stopReason": "tool_use" if turn.tool else "end_turn"}
    if path.endswith("/invoke"):
        return anthropic(turn)
    if path.endswith("/converse"):
        block = {"toolUse": {**use, "input": turn.tool}} if turn.tool else {"text": turn.text}
        return {"output": {"message": {"role": "assistant", "content": [block]}}, **stop, "usage": usage}
    if path.endswith("/converse-stream"):
        events = [("messageStart", {"role": "assistant"})]
        if turn.tool:
            events.append(("contentBlockStart", {"contentBlockIndex": 0, "start": {"toolUse": use}}))
        delta = {"toolUse": {"input": json.dumps(turn.tool)}} if turn.tool else {"text": turn.text}
        events.append(("contentBlockDelta", {"contentBlockIndex": 0, "delta": delta}))
        events += [("messageStop", stop), ("metadata", {"usage": usage})]
    else:
        encoded = (base64.b64encode(json.dumps(event).encode()).decode() for event in anthropic_events(turn))
        events = [("chunk", {"bytes": text}) for text in encoded]
    return "application/vnd.amazon.eventstream", [aws_frame(*event) for event in events]


def aws_frame(kind, event):
    headers = b"".join(
        struct.pack(f">B{len(name)}sBH{len(value)}s", len(name), name, 7, len(value), value)
        for name, value in ((b":message-type", b"event"), (b":event-type", kind.encode()))
    )
    payload = json.dumps(event).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))
