"""A small web on loopback: a resolver, and publishers on addresses of their own."""

import json
import re
import socket
import threading
import time
from contextlib import ExitStack, contextmanager
from http.server import ThreadingHTTPServer
from typing import NamedTuple

from cdxtally.apps.visitor.aggregate import render
from cdxtally.apps.visitor.observer import open_observer
from cdxtally.apps.visitor.records import new_sample
from cdxtally.apps.visitor.settings import VisitSettings
from cdxtally.apps.visitor.tallying import facts_of, tally_of
from tests.servers import Request, serve
from tests.support import missing, run

HTML = {"Content-Type": "text/html; charset=utf-8"}


class Hit(NamedTuple):
    host: str
    route: str
    headers: dict
    time: float


def page(*dois, head="", body=""):
    tags = "".join(f'<meta name="citation_doi" content="{doi}">' for doi in dois)
    return f"<!doctype html><html><head>{tags}{head}</head><body>{body}</body></html>"


def adding_tag(doi, after=0):
    """A page whose meta tag only a browser sees."""
    add = (
        "document.head.append(Object.assign(document.createElement('meta'), "
        f"{{name: 'DC.Identifier', content: '{doi}'}}))"
    )
    return page(body=f"<script>{f'setTimeout(() => {add}, {after})' if after else add}</script>")


def scripted_redirect(url):
    return page(body=f"<script>location.href = '{url}'</script>")


def redirect(location, status=302, **headers):
    return lambda request: request.reply(status=status, headers={"Location": location, **headers})


def reply(body, status=200, headers=HTML):
    return lambda request: request.reply(body, status, headers)


def in_turn(*contents):
    """Each request gets the next of these, and the last from then on."""
    left = list(contents)
    return lambda request: (left.pop(0) if len(left) > 1 else left[0])(request)


def in_browser(content):
    """A plain page for the HTTP trace, and this for the browser."""
    plain = reply(page())
    return lambda request: (content if "Chrome" in request.headers["User-Agent"] else plain)(
        request
    )


def endless(request):
    request.close_connection = True
    request.start(200, HTML)
    request.wfile.write(page("10.5555/endless").removesuffix("</body></html>").encode())
    while True:
        request.wfile.write(b"<!--" + b"x" * 65536 + b"-->")


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class Web:
    def __init__(self, stack):
        self._stack, self._origins, self._routes = stack, {}, {}
        self.handles = {}  # from a DOI to its URL, to its list of values, or to a function
        self.hits = []  # of pages
        self.robots_hits = []
        self.resolver = stack.enter_context(serve(self._resolve))
        self.flags = ["--resolver", self.resolver, "--allow-private", "--delay", "0"]

    def url(self, route, host=2):
        """The URL of a route on 127.0.0.HOST, whose server starts when it is first needed."""
        if host not in self._origins:
            try:
                server = self._stack.enter_context(_Server((f"127.0.0.{host}", 0), Request))
            except OSError:
                missing("this machine has only one loopback address")
            server.respond = self._publish
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            self._stack.callback(server.shutdown)
            self._origins[host] = f"http://127.0.0.{host}:{server.server_port}"
        return self._origins[host] + route

    def add(self, route, content, host=2):
        """Serve HTML, or whatever a function of the request sends."""
        self._routes[f"127.0.0.{host}", route] = content if callable(content) else reply(content)
        return self.url(route, host)

    def register(self, doi, content, host=2):
        self.handles[doi] = self.add(f"/{len(self._routes)}", content, host)
        return self.handles[doi]

    def closed_port(self):
        """A URL of ours where nothing listens."""
        reserved = self._stack.enter_context(socket.socket())
        reserved.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{reserved.getsockname()[1]}"

    def observe(self, *flags, env=None):
        """Visit every registered DOI with the command. Gives observations by DOI."""
        done = run("doi-visit", "observe", *self.flags, *flags, stdin=self.dois(), env=env)
        return {record["sample-input"]["doi"]: record for record in records(done.stdout)}

    def visit_all(self, **changes):
        """The same in this process, and by default without a browser."""
        settings = VisitSettings(self.resolver, allow_private=True, delay=0, browser=False)
        samples = [new_sample(doi, "test") for doi in self.handles]
        with open_observer(settings._replace(**changes)) as observer:
            return {one["sample-input"]["doi"]: one for one in observer.observe_all(samples)}

    def dois(self):
        return "".join(f"{doi}\n" for doi in self.handles)

    def _resolve(self, request):
        doi = request.route.removeprefix("/api/handles/")
        known = self.handles.get(doi)
        if callable(known):
            known(request)
        elif known is None:
            request.reply(json.dumps({"responseCode": 100, "handle": doi}), 404)
        else:
            admin = value("HS_ADMIN", {"handle": "0.na/10.5555", "index": 200})
            values = known if isinstance(known, list) else [admin, value("URL", known)]
            request.reply(json.dumps({"responseCode": 1, "handle": doi, "values": values}))

    def _publish(self, request):
        host = request.server.server_address[0]
        hits = self.robots_hits if request.route == "/robots.txt" else self.hits
        hits.append(Hit(host, request.route, dict(request.headers), time.monotonic()))
        self._routes.get((host, request.route), reply("gone", 404))(request)


@contextmanager
def open_web():
    with ExitStack() as stack:
        yield Web(stack)


def only_our_hosts_resolve(monkeypatch):
    def look_up(host, *args, **options):
        if not re.fullmatch(r"127\.0\.0\.\d", host):
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return real_look_up(host, *args, **options)

    real_look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", look_up)


def value(kind, content):
    return {"index": 1, "type": kind, "data": {"format": "string", "value": content}}


def records(data):
    return [json.loads(line) for line in data.splitlines()]


def jsonl(items):
    return "".join(json.dumps(item) + "\n" for item in items)


def observation(doi, http=(), browser=(), source="crossref-api", status=200):
    """An observation with the fewest fields. A trace is URLs, and then the last one's HTML."""

    def trace(given):
        steps = [{"url": url, "status": 302} for url in given[:-1]]
        return [*steps[:-1], {**steps[-1], "status": status, "body": given[-1]}] if steps else []

    return {
        "id": f"id-{doi}",
        "sample-input": {"id": f"id-{doi}", "doi": doi, "source": source},
        "resource-url": http[0] if http else None,
        "http-trace": trace(http),
        "browser-trace": trace(browser),
    }


def aggregate_of(extractions):
    return render(tally_of({facts_of(one): 1} for one in extractions))


class SearchServer:
    """Stands in for the two calls that the bulk loader makes."""

    def __init__(self):
        self.documents, self.mapping = {}, None

    def __call__(self, request):
        if request.command == "PUT":
            self.mapping = json.loads(request.body)["mappings"]
            request.reply("{}")
            return
        lines = records(request.body)
        for action, document in zip(lines[::2], lines[1::2], strict=True):
            self.documents[action["index"]["_index"], action["index"]["_id"]] = document
        request.reply(json.dumps({"items": [{"index": {"status": 201}}] * (len(lines) // 2)}))
