"""A server on loopback that plays a language model's, or a chat service's."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict


class Refusal(Exception):
    """Raised by `answer`, with the status to reply with."""


class Events(list):
    """A reply of server-sent events. Each is JSON, and is named by its `type` if it has one."""

    def encode(self):
        return "".join(
            (f"event: {event['type']}\n" if "type" in event else "")
            + f"data: {json.dumps(event)}\n\n"
            for event in self
        ).encode()


class StandIn(ThreadingHTTPServer):
    """It gives the `replies`, each (status, headers, body), and then what `answer` returns."""

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer, self.replies, self.requests = answer, [], []
        self.answering = threading.Event()
        self.answering.set()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        server.requests.append(request)
        if not server.answering.is_set():
            server.answering.wait()
            return
        try:
            status, headers, reply = (server.replies or [(200, {}, server.answer(request))]).pop(0)
        except Refusal as refusal:
            status, headers, reply = refusal.args[0], {}, {}
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        if is_stream := isinstance(reply, Events):
            self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(reply.encode() if is_stream else json.dumps(reply).encode())

    do_GET = do_POST

    def log_message(self, *_):
        pass


@contextmanager
def standing_in(answer):
    with StandIn(answer) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.answering.set()
            server.shutdown()
