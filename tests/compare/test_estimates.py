"""How close the estimates come, with sketches of the size that cdx-sketch writes."""

import io
import random
from collections import deque
from statistics import median

import datasketches

from cdxtally.compare.estimates import estimate_regions, scaled_up
from cdxtally.compare.sketch_file import write_sketch
from cdxtally.compare.sketches import LG_K, URL, Sketch, merge_sketches, union


def sample(values, share=1.0):
    theta = datasketches.update_theta_sketch(LG_K, share)
    deque(map(theta.update, values), maxlen=0)
    return union([theta]).serialize(compress=True)


def sketch_of(values):
    return Sketch({("2020", URL): sample(values)})


def test_bounds_and_error_over_100_trials():
    truth = {(0,): 400_000, (0, 1): 50_000, (1,): 50_000}
    hits, errors = dict.fromkeys(truth, 0), {region: [] for region in truth}
    for seed in range(100):
        start = random.Random(seed).getrandbits(60)
        first, second = range(start, start + 450_000), range(start + 400_000, start + 500_000)
        for region in estimate_regions([sketch_of(first), sketch_of(second)], "AB"):
            size = truth[region.archives]
            assert region.low < region.estimate < region.high < region.low + 0.04 * size
            hits[region.archives] += region.low <= size <= region.high
            errors[region.archives].append(abs(region.estimate / size - 1))
    for region, shares in errors.items():
        close = sum(share < 0.02 for share in shares)
        print(region, f"bounds held {hits[region]}, median {median(shares):.2%}, under 2% {close}")
        assert hits[region] >= 90
        assert close >= 90


def test_bounds_hold_for_regions_that_the_sample_barely_touches():
    rng = random.Random(1)
    for share, size in ((0.01, 50), (0.01, 400), (0.5, 6), (0.99, 200)):
        counts = (sum(rng.random() < share for _ in range(size)) for _ in range(500))
        bounds = [scaled_up(count, share)[1:] for count in counts]
        assert sum(low <= size <= high for low, high in bounds) >= 465


def test_a_tiny_archive_beside_a_large_one(capsys):
    large = Sketch({("2020", URL): sample(range(100_000), share=0.001)})
    regions = estimate_regions([sketch_of(range(-5, 5)), large], ["tiny", "large"])
    assert regions[:2] == [((0,), "2020", 0, 0, 10), ((0, 1), "2020", 0, 0, 10)]
    assert "tiny is too small" in capsys.readouterr().err


def test_full_sketches_merge_to_the_same_bytes_however_they_are_cut():
    parts = [sketch_of(range(at, at + 150_000)) for at in (0, 100_000, 250_000)]
    assert merge_sketches(parts) == merge_sketches(parts[::-1]) == sketch_of(range(400_000))


def test_a_year_stays_under_4_mb_with_any_number_of_algorithms():
    full = sample(range(2**LG_K + 1))  # the widest gaps between hashes, and so the most bytes
    kinds = [URL, "sha1", "md5", "sha256", "sha512", "sha224", "sha384", "blake3", "unknown"]
    for count in range(2, len(kinds) + 1):
        out = io.BytesIO()
        write_sketch(out, merge_sketches([Sketch({("2020", k): full for k in kinds[:count]})]))
        assert 1_000_000 < out.tell() < 4_000_000
