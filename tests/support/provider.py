"""A model provider on loopback, for the real SDKs: OpenAI, Anthropic, Gemini, Ollama and Bedrock.

    with Provider("wanders") as provider:
        client = openai.OpenAI(base_url=provider.url + "/v1", api_key="none")

Every reply uses 1,000 tokens: 900 in, of which `cached` are cached, and 100 out. The behaviours:

    healthy   ends after `length` tool calls, or polls
    wanders   asks for a new tool call for ever, and finishes no job
    repeats   asks for the same tool call for ever
    fails     answers 500
    refuses   answers 401
    hangs     never answers
    trickles  answers with a space every 20 ms, for ever

`behaviour` may also be a function of the request's body. It returns one of those names, the arguments of the tool
call to make (a dict), or the text to say (a `Say`).
"""

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import replies

JOBS = ("/batches", "/runs")


class Say(str):
    """A reply's text."""


class Provider(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, behaviour="healthy", length=2, *, cached=0, compress=False):
        super().__init__(("127.0.0.1", 0), Handler)
        self.behaviour, self.length, self.cached, self.compress = behaviour, length, cached, compress
        self.requests = []  # (path, body as sorted JSON)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()
        self.gate = None  # an Event: streams wait for it after their first event
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def env(self):
        """Variables that point a program's OpenAI and Anthropic clients here."""
        return {
            "OPENAI_BASE_URL": self.url + "/v1",
            "OPENAI_API_KEY": "none",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "none",
        }

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()

    def handle_error(self, request, client_address):
        """A client that was stopped mid-request is expected."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def do_POST(self):
        server, path = self.server, self.path.partition("?")[0]
        body = json.loads(self.rfile.read(int(self.headers.get("content-length") or 0)) or "{}")
        server.requests.append((path, json.dumps(body, sort_keys=True)))
        behaviour = server.behaviour(body) if callable(server.behaviour) else server.behaviour
        if behaviour in ("fails", "refuses"):
            self.send({"error": {"message": behaviour}}, status=500 if behaviour == "fails" else 401)
        elif behaviour == "hangs":
            server.closing.wait()
        elif behaviour == "trickles":
            self.stream("application/json", iter(lambda: b"" if server.closing.wait(0.02) else b" ", b""))
        elif any(job in path for job in JOBS):
            done = behaviour == "healthy" and len(server.requests) > server.length
            status = "cancelling" if path.endswith("/cancel") else "completed" if done else "in_progress"
            self.send({"id": "batch_1" if "/batches" in path else "run_1", "status": status})
        else:
            answer = replies.to(path, body, self.choose(behaviour, body))
            self.send(answer) if isinstance(answer, dict) else self.stream(*answer)

    do_GET = do_POST

    def choose(self, behaviour, body):
        history = body.get("messages") or body.get("contents") or body.get("input")
        turn = sum(
            isinstance(message, dict)
            and (message.get("role") in ("assistant", "model") or message.get("type") == "function_call")
            for message in history or ()
        )
        tool, text = {"page": 0 if behaviour == "repeats" else turn}, "Done."
        if isinstance(behaviour, dict):
            tool = behaviour
        elif isinstance(behaviour, Say):
            tool, text = None, behaviour
        elif behaviour == "healthy" and turn >= self.server.length:
            tool = None
        return replies.Turn(body.get("model", "test"), tool, text, f"call_{turn}", self.server.cached)

    def send(self, document, status=200):
        data = json.dumps(document).encode()
        self.send_response(status)
        if self.server.compress:
            data = gzip.compress(data)
            self.send_header("content-encoding", "gzip")
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.send_header("openai-poll-after-ms", "20")
        self.end_headers()
        self.wfile.write(data)

    def stream(self, content_type, chunks):
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            if self.server.gate:
                self.server.gate.wait(30)
        self.wfile.write(b"0\r\n\r\n")
