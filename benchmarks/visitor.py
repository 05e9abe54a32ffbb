"""doi-visit: the rate of HTTP-only visits, and the memory that aggregating takes.

    python benchmarks/visitor.py [--visits 640] [--extractions 200000]

The hosts are 127.0.0.2 to 127.0.0.33, which Linux has without any set-up.
"""

import argparse
import asyncio
import json
import sys
import tempfile
import threading
from pathlib import Path

from measure import Cost, installed, measure

HOSTS = 32
LATENCY = 0.1
DOMAINS, PREFIXES = 2000, 500
FILLER = "<p>An abstract of <i>some</i> length, with <a href='/more'>a link</a>.</p>" * 600
DOI_VISIT = installed("doi-visit")

# What a first script would do: the same two requests for each DOI, one after the other.
VISITING_PEER = """
import requests, sys
with requests.Session() as session:
    for doi in open(sys.argv[2]).read().split():
        reply = session.get(f"{sys.argv[1]}/api/handles/{doi}").json()
        assert doi in session.get(reply["values"][0]["data"]["value"]).text
"""
# The floor for Python: parse each line, and count nothing.
PARSING_PEER = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"


def landing_page(doi: str, filler: str = "") -> str:
    return f'<html><head><meta name="citation_doi" content="{doi}"></head><body>{filler}</body>'


def start_web() -> str:
    """Start a resolver and the publishers, all equally slow, and return the resolver's URL."""
    origins: list[str] = []

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
                await asyncio.sleep(LATENCY)
                if (doi := path.removeprefix("/api/handles/")) != path:
                    origin = origins[int(doi.partition("/")[0].removeprefix("10."))]
                    value = {"type": "URL", "data": {"value": f"{origin}/{doi}"}}
                    body = json.dumps({"responseCode": 1, "values": [value]})
                elif path == "/robots.txt":
                    body = "User-agent: *\nDisallow: /search\n"
                else:
                    body = landing_page(path[1:], FILLER)
                head = f"HTTP/1.1 200 OK\r\nContent-Length: {len(body)}\r\nContent-Type: text/html"
                writer.write(f"{head}\r\n\r\n{body}".encode())
        except (EOFError, OSError):
            writer.close()

    loop = asyncio.new_event_loop()
    for number in range(1, HOSTS + 2):
        server = loop.run_until_complete(asyncio.start_server(answer, f"127.0.0.{number}", 0))
        origins.append(f"http://127.0.0.{number}:{server.sockets[0].getsockname()[1]}")
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return origins[0]


def write_dois(path: Path, count: int) -> None:
    """Each host has a prefix of its own, and they take turns."""
    path.write_text("".join(f"10.{1 + n % HOSTS}/{n}\n" for n in range(count)))


def time_visits(folder: Path, count: int) -> None:
    resolver, dois, seen = start_web(), folder / "dois.txt", folder / "observations.jsonl"
    write_dois(dois, HOSTS)
    peer_rate = HOSTS / measure([sys.executable, "-c", VISITING_PEER, resolver, dois]).wall
    print(f"{count} visits to {HOSTS} hosts; hosts and resolver answer in {LATENCY * 1000:.0f} ms")
    print(f"  {'requests, one at a time':<28} {peer_rate:6.1f} visits/s")

    write_dois(dois, count)
    observe = [DOI_VISIT, "-q", "observe", dois, "--no-browser", "--allow-private"]
    for label, flags in (("observe", []), ("observe --delay 0", ["--delay", "0"])):
        cost = measure([*observe, "--resolver", resolver, *flags], seen)
        rate = count / cost.wall
        print(
            f"  {label:<28} {rate:6.1f} visits/s  {rate / peer_rate:5.1f}x the peer  "
            f"{cost.cpu / count * 1000:4.1f} ms CPU each  {cost.peak:4.0f} MB"
        )
        measure([DOI_VISIT, "-q", "extract", seen], folder / "extractions.jsonl")
        check(aggregate(folder / "extractions.jsonl")[1], count, successes=count)


def write_extractions(path: Path, count: int) -> None:
    """Copies of two real extractions, one with a round trip, over many domains and prefixes."""
    observations = path.with_suffix(".observations")
    with observations.open("w") as file:
        for body in (landing_page("10.999/NUMBER"), "<html></html>"):
            trace = [{"url": "https://domain.test/NUMBER", "status": 200, "body": body}]
            sample = {"id": "NUMBER", "doi": "10.999/number", "source": "crossref-api"}
            record = {"sample-input": sample, "resource-url": trace[0]["url"]}
            print(json.dumps(record | {"http-trace": trace, "browser-trace": trace}), file=file)
    measure([DOI_VISIT, "-q", "extract", observations], path)
    patterns = path.read_text().replace("NUMBER", "number").splitlines(keepends=True)
    with path.open("w") as file:
        for n in range(count):
            domain = n // 2 % DOMAINS
            line = (
                patterns[n % 2].replace("number", str(n)).replace("domain.test", f"{domain}.test")
            )
            file.write(line.replace("10.999", f"10.{1000 + domain % PREFIXES}"))


def time_aggregation(folder: Path, count: int) -> None:
    path = folder / "many.jsonl"
    print(f"extractions over {DOMAINS} domains and {PREFIXES} prefixes")
    for size in (count // 10, count):
        write_extractions(path, size)
        cost, result = aggregate(path)
        check(result, size, successes=(size + 1) // 2)
        print(f"  {f'aggregate, {size}':<28} {cost.wall:6.1f} s  {cost.peak:4.0f} MB")
    peer = measure([sys.executable, "-c", PARSING_PEER, path])
    ratio = cost.wall / peer.wall
    print(f"  {f'json.loads alone, {count}':<28} {peer.wall:6.1f} s  aggregate takes {ratio:.1f}x")


def aggregate(extractions: Path) -> tuple[Cost, dict]:
    output = extractions.with_suffix(".aggregate")
    cost = measure([DOI_VISIT, "-q", "aggregate", extractions], output)
    return cost, json.loads(output.read_text())


def check(result: dict, samples: int, successes: int) -> None:
    counts = [entry["best-roundtrip-counts"] for entry in result["doi-roundtrip"].values()]
    found = [sum(count[method] for count in counts) for method in ("http", "NULL")]
    if result["samples"] != samples or found != [successes, samples - successes]:
        sys.exit(f"wrong aggregate: {result['samples']} samples, round trips {found}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--visits", type=int, default=20 * HOSTS)
    parser.add_argument("--extractions", type=int, default=200_000, help="1.5 kB of disk each")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        time_visits(Path(folder), args.visits)
        time_aggregation(Path(folder), args.extractions)


if __name__ == "__main__":
    main()
