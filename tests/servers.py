"""Servers on loopback for tests of every command. Each is a context manager."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.support import environment, free_port


class Request(BaseHTTPRequestHandler):
    """What `serve` hands to its function: `command`, `route`, `query`, `headers` and `body`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        parts = urlsplit(self.path)
        self.route = unquote(parts.path)
        self.query = dict(parse_qsl(parts.query, keep_blank_values=True, errors="surrogateescape"))
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.respond(self)

    do_HEAD = do_POST = do_PUT = do_DELETE = do_GET

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def reply(self, body=b"", status=200, headers=None):
        body = body.encode() if isinstance(body, str) else body
        self.start(status, {"Content-Length": len(body), **(headers or {})})
        if self.command != "HEAD":
            self.wfile.write(body)

    def drop(self):
        """Hang up, wherever the reply has got to."""
        self.close_connection = True
        self.connection.shutdown(socket.SHUT_RDWR)

    def stall(self):
        """Send nothing more until the client hangs up."""
        self.close_connection = True
        self.connection.recv(1)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def serve(respond, tls=None):
    """Call `respond(request)` for each request, in a thread. Gives `http://127.0.0.1:PORT`.

    With an SSLContext as `tls`, it is https.
    """
    with _Server(("127.0.0.1", 0), Request) as server:
        server.respond = respond
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Files:
    """A folder's files, with ranges. `sent` counts bytes, and `log` holds (route, Range).

    Each request takes the next of `faults`: a status such as 503, "drop" (hang up halfway),
    "ignore-range", "wrong-range", or None for a sound reply.
    """

    def __init__(self, folder, faults=()):
        self.folder, self.faults = Path(folder), iter(faults)
        self.url, self.sent, self.log = "", 0, []
        self._lock = threading.Lock()

    def __call__(self, request):
        with self._lock:
            fault = next(self.faults, None)
            self.log.append((request.route, request.headers.get("Range")))
        path = self.folder / request.route.lstrip("/")
        if isinstance(fault, int):
            request.reply(status=fault, headers={"Retry-After": 0})
        elif ".." in path.parts or not path.is_file():
            request.reply(status=404)
        else:
            self._send(request, path, fault)

    def _send(self, request, path, fault):
        stat = path.stat()
        size, status = stat.st_size, 200
        start, end = 0, size
        headers = {"ETag": f'"{size}-{stat.st_mtime_ns}"', "Accept-Ranges": "bytes"}
        asked = re.fullmatch(r"bytes=(\d*)-(\d*)", request.headers.get("Range", ""))
        if asked and fault != "ignore-range":
            start = int(asked[1]) if asked[1] else max(0, size - int(asked[2]))
            end = min(size, int(asked[2]) + 1) if asked[1] and asked[2] else size
            if start >= size:
                request.reply(status=416, headers={"Content-Range": f"bytes */{size}"})
                return
            start += fault == "wrong-range"
            status, headers["Content-Range"] = 206, f"bytes {start}-{end - 1}/{size}"
        request.start(status, {**headers, "Content-Length": end - start})
        length = (end - start) // (2 if fault == "drop" else 1)
        if length and request.command != "HEAD":
            with self._lock:
                self.sent += length
            with path.open("rb") as file:
                request.connection.sendfile(file, start, length)
        if fault == "drop":
            request.drop()


@contextmanager
def file_server(folder, faults=()):
    """Serve `Files`, whose `url` is then set."""
    files = Files(folder, faults)
    with serve(files) as files.url:
        yield files


@contextmanager
def process(*words, port=None, env=None, cwd=None):
    """A program that runs for the block. With `port`, wait until it listens there."""
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen(
            [str(word) for word in words],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=environment(**(env or {})),
            cwd=cwd,
        )
        try:
            if port:
                wait_until(lambda: child.poll() is not None or _listens(port))
                assert child.poll() is None, os.pread(log.fileno(), 10000, 0).decode()
            yield child
        finally:
            child.kill()
            child.wait()


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def dask_cluster(workers=2, env=None):
    """A real scheduler at `address`, and its `workers`: processes that stay dead when killed."""
    from distributed import Client

    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        place = {"cwd": folder, "env": {"TMPDIR": folder, **(env or {})}}
        scheduler = stack.enter_context(
            process("dask", "scheduler", "--port", port, *local, port=port, **place)
        )
        worker = ["dask", "worker", address, "--nthreads", 1, "--no-nanny", *local]
        children = [stack.enter_context(process(*worker, **place)) for _ in range(workers)]
        with Client(address, timeout=120, set_as_default=False) as client:
            wait_until(lambda: len(client.nthreads()) == workers)
        yield SimpleNamespace(address=address, scheduler=scheduler, workers=children)


@contextmanager
def s3_server():
    """moto's S3 at `url`, with a boto3 `client` and the `env` that points a command at it."""
    import boto3

    port = free_port()
    url = f"http://127.0.0.1:{port}"
    env = {
        "AWS_ENDPOINT_URL": url,
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    with process(sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port, port=port):
        client = boto3.client(
            "s3",
            endpoint_url=url,
            aws_access_key_id="testing",
            aws_secret_access_key="testing",
            region_name="us-east-1",
        )
        yield SimpleNamespace(url=url, client=client, env=env)
