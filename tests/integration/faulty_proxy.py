"""A server in front of an object store that spoils the requests it is told to."""

import re
import threading
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import unquote, urlsplit

from servers import LoopbackServer

# Each matches the request of Cloud Storage, and then that of S3.
DOWNLOAD = r"(GET /download/|GET /lab-\w+/)"
UPLOAD = r"((POST|PUT) /upload/|PUT /lab-)"
COPY = r"(POST .*/copyTo/|COPY )"


class FaultyProxy(LoopbackServer):
    """Faults are a status to answer with, ``cut``, ``corrupt``, or ``lost``: done, but never answered.

    A function as a fault rewrites the answer's headers and body.
    """

    def __init__(self, store):
        super().__init__()
        self.store = urlsplit(store).netloc
        self.rules = []
        self.served = []
        self.one_at_a_time = threading.Lock()

    def spoil(self, pattern, faults):
        """Give the next requests whose method, path and start of body match one fault each. None is none."""
        self.rules.append((re.compile(pattern, re.DOTALL), iter(faults)))

    def answer(self, request):
        with self.one_at_a_time:
            method = "COPY" if "x-amz-copy-source" in request.headers else request.command
            line = f"{method} {unquote(request.path)} {request.body[:400].decode('latin-1')}"
            fault = next((next(faults, None) for rule, faults in self.rules if rule.match(line)), None)
            self.served += [fault] if fault else []
            if isinstance(fault, int):
                request.reply_json(fault, {"error": {"code": fault, "message": "refused by the proxy"}})
                return
            sent = _flip(request.body) if fault == "corrupt" else request.body
            status, headers, body = self._forward(request, sent)
        if callable(fault):
            headers, body = fault(headers, body)
        if fault != "lost":
            body = _flip(body) if fault == "corrupt" and not sent else body
            request.reply(status, headers, body[: len(body) // 2] if fault == "cut" else body)

    def _forward(self, request, body):
        with closing(HTTPConnection(self.store, timeout=30)) as connection:
            connection.request(request.command, request.path, body, dict(request.headers))
            response = connection.getresponse()
            headers = {name: value for name, value in response.getheaders() if name != "Transfer-Encoding"}
            return response.status, headers, response.read()


def _flip(body):
    """Change one byte, late enough to lie in an upload's content and not in its headers."""
    at = max(len(body) - 60, 0)
    return body and body[:at] + bytes([body[at] ^ 1]) + body[at + 1 :]
