import re
import signal
import socket
import subprocess
import sys

import pytest
import requests

from tests.support import run

PROGRAM = """
import sys
from cdxtally.cli import runner
from cdxtally.cli import serving

def app(environ, start_response):
    start_response("200 OK", [])
    return [b"hello"]

parser = runner.Parser("demo", "", "")
serving.add_address(parser, 0)
sys.exit(runner.run(parser, lambda args: serving.serve(app, args.host, args.port)))
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_serves_on_loopback_until_a_signal(stop):
    with subprocess.Popen([sys.executable, "-c", PROGRAM], stderr=subprocess.PIPE) as child:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", child.stderr.readline().decode())[0]
            assert requests.get(url, timeout=60).text == "hello"
        finally:
            child.send_signal(stop)
        assert child.stderr.read() == b""
    assert child.returncode == 0


def test_a_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = run(sys.executable, "-c", PROGRAM, "--port", port, status=1)
    assert done.err == f"demo: error: 127.0.0.1:{port}: the port is in use; choose another --port\n"
