"""cdx-stats and cdx-qa with --scheduler, on a real one."""

from cdxtally.stats.figures.question import COLUMNS
from cdxtally.stats.qa.findings import FINDINGS
from tests.servers import dask_cluster
from tests.stats.crawls import as_index, crawl_pair
from tests.support import run


def test_a_cluster_gives_the_same_rows(tmp_path):
    old, new, _ = crawl_pair(1, 200, FINDINGS, 2)
    (tmp_path / "old").write_text(as_index(old))
    (tmp_path / "new").write_text(as_index(new))
    commands = [
        ["cdx-stats", "old", "new", "--by=host,status", "--columns=" + ",".join(COLUMNS)],
        ["cdx-qa", "new", "--against", "old"],
    ]
    with dask_cluster() as dask:
        for command in commands:
            here = run(*command, "--format=csv", cwd=tmp_path).out
            there = run(*command, "--format=csv", "--scheduler", dask.address, cwd=tmp_path).out
            assert there == here
            assert here.count("\n") > 14
