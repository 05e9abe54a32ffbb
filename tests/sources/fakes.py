"""Stand-ins for the services that cannot run in a test, with their known faults to switch on."""

import gzip
import json
import random
import re
from bisect import bisect_left
from itertools import islice, takewhile
from urllib.parse import parse_qsl, unquote, urlsplit

WARNING = b"warning: output may be incomplete, error occurred processing captures\n"
TYPES = ["text/html", "text/html", "image/png", "application/pdf", "warc/revisit"]


def row(key, timestamp, mime="text/html", status=200, length=100, offset=0):
    """An 11-column line."""
    surt, _, path = key.partition(")")
    host = ".".join(surt.partition(":")[0].split(",")[::-1])
    fields = [key, timestamp, f"http://{host}{path}", mime, status, "AAAA - -", length, offset]
    return " ".join(map(str, fields)).encode() + b" a.warc.gz\n"


def make_rows(count, seed=1):
    """Sorted rows, with several for each key, and keys that are awkward in a query."""
    chance = random.Random(seed)
    hosts = [
        "de,a",
        "lt,z",
        "lu",
        "lu,bnl",
        "lu,bnl,data",
        "lu,bnl-x",
        "lu,rtl",
        "luxe,a",
        "uk,co,b",
    ]
    paths = ["", "a%20b", "q?a=1+x&b=2", "%c3%a9", "100%", *(f"p{n}" for n in range(count // 30))]
    found = {}
    while len(found) < count:
        key = f"{chance.choice(hosts)})/{chance.choice(paths)}"
        year, month, hour = chance.randint(2001, 2020), chance.randint(1, 12), chance.randint(0, 23)
        when = f"{year}{month:02}01{hour:02}0000"
        status = chance.choice([200, 200, 200, 301, 404])
        found[key, when] = row(key, when, chance.choice(TYPES), status, chance.randint(1, 9999))
    return sorted(found.values())


def folder_rows():
    """The rows of `bnl.lu/~en/*`, and those together with their neighbours in key order."""
    inside, outside = ["/~en", "/~en/a", "/~en?x=1"], ["/", "/~en-gb", "/~en.pdf", "/~english"]
    wanted, others = (
        [row(f"lu,bnl){path}", f"{year}0101000000") for path in paths for year in range(2001, 2009)]
        for paths in (inside, outside)
    )
    return wanted, sorted(wanted + others)


def as_cdxj(line):
    key, when, url, mime, status, digest, _, _, length, offset, name = line.decode().split()
    members = {"url": url, "mime": mime, "status": status, "digest": digest}
    members |= {"length": length, "offset": offset, "filename": name}
    return f"{key} {when} {json.dumps(members)}\n".encode()


def as_cdx7(line):
    fields = line.split()
    return b" ".join([*fields[:6], fields[8]]) + b"\n"


def key_of(line):
    return line.partition(b" ")[0]


def in_dates(line, query):
    when = line.split(b" ")[1].decode()
    return query.get("from", "").ljust(14, "0") <= when <= query.get("to", "").ljust(14, "9")


class Faulty:
    """Each reply of rows takes the next of `faults`. Most strike in the middle of its body."""

    def __init__(self, faults=()):
        self.faults, self.queries = iter(faults), []

    def send_rows(self, request, body, headers=None):
        fault = next(self.faults, None)
        if isinstance(fault, int):
            request.reply("busy", fault, {"Retry-After": 0})
            return
        if fault == "html":
            request.reply("<html>\n<body>Maintenance</body>\n</html>\n")
            return
        if fault:
            body = body[: len(body) // 2]
        if fault == "warning":
            body += WARNING
        elif fault == "exception":
            body += b"java.io.IOException: Connection reset\n"
        elif fault == "cut-line":
            body = body.rstrip(b"\n")
        request.start(200, {"Transfer-Encoding": "chunked", **(headers or {})})
        for start in range(0, len(body), 4096):
            chunk = body[start : start + 4096]
            request.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        if fault == "drop":
            request.drop()
        elif fault == "stall":
            request.stall()
        else:
            request.wfile.write(b"0\r\n\r\n")


class OutbackCDX(Faulty):
    """`cap` is the -r option, and `unreadable` a row in a damaged block of the database.

    Rows are filtered after the cap: `self_redirects` unless a query asks for them, and `hidden`
    under an access point. `points_only` is a proxy that lets nothing else through.
    """

    cap = unreadable = None
    knows_cdxj = knows_from = echoes = True
    decodes_twice = points_only = False
    self_redirects = hidden = ()
    index_version = 3

    def __init__(self, collections, faults=(), **settings):
        super().__init__(faults)
        self.collections, self.aliases = collections, {}
        vars(self).update(settings)

    def __call__(self, request):
        name, _, page = request.route.lstrip("/").partition("/")
        if self.points_only and not page.startswith("ap/"):
            request.reply("Forbidden", 403)
        elif request.route == "/api/collections":
            request.reply(json.dumps(sorted(self.collections)))
        elif request.route == "/config.json":
            request.reply(json.dumps({"featureFlags": {"indexVersion": self.index_version}}))
        elif name not in self.collections:
            request.reply(f"Collection {name} does not exist", 404)
        elif page == "cube":
            request.reply("lu,bnl text/html 200 2001 1 1000\n" * len(self.collections[name]))
        elif re.fullmatch(r"(ap/\w+)?", page):
            self._query(request, self.collections[name], self.hidden if page else ())
        else:
            request.reply("Not found", 404)

    def _query(self, request, lines, hidden):
        query = request.query
        if self.decodes_twice:
            query = dict(parse_qsl(unquote(urlsplit(request.path).query), keep_blank_values=True))
        self.queries.append(query)
        match = query.get("matchType", "exact")
        if "from" in query and (match != "exact" or not self.knows_from):
            request.reply("java.lang.IllegalArgumentException: from={timestamp}\n", 500)
            return
        key = query.get("urlkey", "").encode()
        found = islice(self._scan(lines, match, key, query.get("from", "")), self.cap)
        if query.get("omitSelfRedirects") != "false":
            hidden = {*hidden, *self.self_redirects}
        found = (line for line in found if line not in hidden)
        found = islice(found, int(query["limit"]) if "limit" in query else None)
        if self.knows_cdxj and query.get("output") == "cdxj":
            found = map(as_cdxj, found)
        headers = {"Outbackcdx-urlkey": key.decode("latin-1")} if self.echoes else {}
        self.send_rows(request, b"".join(found), headers)

    def _scan(self, lines, match, key, since):
        start = key
        if match == "exact":
            key = self.aliases.get(key, key)
            start = key + b" " + since.encode()
        wanted = {
            "exact": lambda line: key_of(line) == key,
            "prefix": lambda line: key_of(line).startswith(key),
            "range": lambda line: line < b"~",
        }[match]
        rest = islice(lines, bisect_left(lines, start), None)
        return takewhile(lambda line: wanted(line) and line != self.unreadable, rest)


class Wayback(Faulty):
    """The server's published code.

    `cap` bounds the rows that an unpaged query scans, before dates are applied. A key is written
    only after `limit` rows, and skips the rest of its row's second. Pages are counted at any
    `pageSize`, but read at `page_blocks` at most. `page_cap` is for a later server, which ends a
    large page with a key.
    """

    cap = 150_000
    page_cap = None
    block_rows, page_blocks = 10, 5
    counts_pages = gives_keys = key_at_cap = True

    def __init__(self, lines, faults=(), **settings):
        super().__init__(faults)
        self.lines = [as_cdx7(line) for line in lines]
        vars(self).update(settings)

    def __call__(self, request):
        query = request.query
        self.queries.append(query)
        lines = self._matches(query["url"])
        size = self.block_rows * int(query.get("pageSize", self.page_blocks))
        if "showNumPages" in query:
            request.reply(f"{-(-len(lines) // size)}\n", 200 if self.counts_pages else 400)
            return
        cap = self.cap
        if "page" in query:
            read = min(size, self.block_rows * self.page_blocks)
            lines, cap = lines[int(query["page"]) * size :][:read], self.page_cap
        after = bytes.fromhex(query.get("resumeKey", ""))
        scanned = lines[bisect_left(lines, after) :][:cap]
        limit = int(query.get("limit", 10**9))
        if cap and self.key_at_cap:
            limit = min(limit, cap)
        dated = "from" in query or "to" in query
        sent = [line for line in scanned if not dated or in_dates(line, query)][:limit]
        body = b"".join(sent)
        if self.gives_keys and "showResumeKey" in query and len(sent) == limit:
            body += b"\n" + (b" ".join(sent[-1].split()[:2]) + b"!").hex().encode() + b"\n"
        self.send_rows(request, body)

    def _matches(self, pattern):
        """A path's last slash is kept, although no key ends in one. Other patterns take all."""
        if not (found := re.fullmatch(r"(\w+)\.lu(/.+)\*", pattern)):
            return self.lines
        start = f"lu,{found[1]}){unquote(found[2])}".encode()
        return [line for line in self.lines if line.startswith(start)]


class CommonCrawlIndex(Faulty):
    page_rows = 50

    def __init__(self, lines, faults=()):
        super().__init__(faults)
        self.lines = [as_cdxj(line) for line in lines]

    def __call__(self, request):
        query, size = request.query, self.page_rows
        self.queries.append(query)
        if not re.fullmatch(r"/CC-MAIN-[\d-]+-index", request.route):
            request.reply("<html>Not found</html>", 404)
        elif "showNumPages" in query:
            pages = -(-len(self.lines) // size)
            request.reply(json.dumps({"pages": pages, "pageSize": 5, "blocks": pages * 5}))
        else:
            lines = self.lines[int(query.get("page", 0)) * size :][:size]
            lines = [line for line in lines if in_dates(line, query)][: int(query["limit"])]
            if query.get("sort") == "reverse":
                lines.reverse()
            if lines:
                self.send_rows(request, b"".join(lines))
            else:
                request.reply('{"message": "No Captures found for: *.lu"}', 404)


def write_zipnum(folder, lines, block_rows, shard_blocks=10**9, numbered=True):
    """Shards and their cluster.idx."""
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "cluster.idx", "wb") as summary:
        for number, start in enumerate(range(0, len(lines), block_rows)):
            name = f"cdx-{number // shard_blocks:05}.gz"
            block = gzip.compress(b"".join(lines[start : start + block_rows]), 1)
            with open(folder / name, "ab") as shard:
                fields = [name, shard.tell(), len(block), number + 1][: 4 if numbered else 3]
                shard.write(block)
            first = b" ".join(lines[start].split(b" ")[:2])
            summary.write(first + "".join(f"\t{field}" for field in fields).encode() + b"\n")
