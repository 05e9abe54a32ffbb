"""Writes two made-up summaries that overlap: python summaries.py HOSTS OURS THEIRS"""

import json
import random
import sys
from pathlib import Path

from mime_counter import MimeCounter

WORDS = ["bank", "blog", "city", "garden", "museum", "news", "photo", "radio", "shop"]
TYPES = ["text/html", "text/html", "image/png", "text/css", "application/pdf", "text/javascript"]
HELD = 0.75  # each archive's share of all hosts


def histories(chance: random.Random) -> list[str]:
    """Some hosts' JSON."""
    made = []
    for _ in range(30_000):
        periods = {}
        for year in sorted(chance.sample(range(2015, 2025), chance.choice([1, 1, 2, 2, 3, 4]))):
            counter = MimeCounter()
            for media_type in chance.choices(TYPES, k=chance.randint(1, 3)):
                count, scheme = int(chance.paretovariate(1.2)), chance.choice(["http", "https"])
                counter.add(media_type, scheme, count * chance.randint(300, 40_000), count)
            periods[year] = counter.as_dict()
        made.append(json.dumps(periods))
    return made


def make_summaries(ours: Path, theirs: Path, hosts: int) -> None:
    chance = random.Random(1)
    rows = histories(chance)
    with ours.open("w") as our_file, theirs.open("w") as their_file:
        for word in WORDS:
            for number in range(round(hosts / HELD / len(WORDS))):
                host = f"{word}-{number:06x}.{chance.choice(['com', 'de', 'lu', 'org'])}"
                odds = chance.random()
                if odds < HELD:
                    our_file.write(f"{host} {chance.choice(rows)}\n")
                if odds > 1 - HELD:
                    their_file.write(f"{host} {chance.choice(rows)}\n")


if __name__ == "__main__":
    make_summaries(Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[1]))
