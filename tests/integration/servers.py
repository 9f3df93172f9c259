"""Start and stop servers on loopback."""

import json
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def free_ports(count):
    with ExitStack() as probes:
        sockets = [probes.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in sockets]


def free_port():
    return free_ports(1)[0]


def wait_until(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)


@contextmanager
def started(command, port, folder, env=None):
    """Run a program in ``folder`` until the block ends."""
    log = folder / f"{port}.log"

    def listening():
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with (
        log.open("w") as output,
        subprocess.Popen(
            list(map(str, command)), cwd=folder, env=env, stdout=output, stderr=output
        ) as process,
    ):
        try:
            wait_until(listening, command[0])
            yield
        finally:
            process.kill()


class Handler(BaseHTTPRequestHandler):
    """Hands each request, with its body read, to the server's ``answer``."""

    # S3's client asks before it sends a body, and waits a second if HTTP/1.0 gives no answer.
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.close_connection = True
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.answer(self)

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def reply_json(self, status, value):
        body = json.dumps(value).encode()
        self.reply(status, {"Content-Type": "application/json", "Content-Length": len(body)}, body)

    def reply(self, status, headers, body):
        self.send_response(status)
        for name, value in (headers | {"Connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class LoopbackServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}).start()
        try:
            yield server
        finally:
            server.shutdown()
