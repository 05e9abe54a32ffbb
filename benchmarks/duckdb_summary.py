"""The peer: a yearly summary by domain as one DuckDB query. It trusts every line.

Usage: python duckdb_summary.py FILE > OUT. It writes domain, year and the 26 counters.
"""

import sys

import duckdb

FROM_COLUMNS = """
    SELECT N AS surt, b AS stamp, a AS url, m AS mime, status, length
    FROM read_csv($file, sep = ' ', skip = 1, header = false, quote = '', auto_detect = false,
        columns = {N: VARCHAR, b: VARCHAR, a: VARCHAR, m: VARCHAR, status: VARCHAR, k: VARCHAR,
                   r: VARCHAR, flags: VARCHAR, length: BIGINT, V: VARCHAR, g: VARCHAR})"""
FROM_CDXJ = """
    SELECT surt, stamp, got[1] AS url, got[2] AS mime, got[3] AS status, got[4]::BIGINT AS length
    FROM (
        SELECT text[:space - 1] AS surt, text[space + 1:space + 4] AS stamp,
               text[space + 16:] ->> ['url', 'mime', 'status', 'length'] AS got
        FROM (
            SELECT text, instr(text, ' ') AS space
            FROM read_csv($file, sep = chr(1), header = false, quote = '', auto_detect = false,
                          columns = {text: VARCHAR})))"""
# Enough for the types that the benchmark's indexes hold.
CATEGORIES = [
    "mime IN ('text/html', 'text/plain', 'application/xhtml+xml')",
    *(f"mime ^@ '{kind}/'" for kind in ("image", "video", "audio")),
    "mime = 'application/pdf'",
    "suffix(mime, 'javascript')",
    "suffix(mime, '/json')",
    "mime ^@ 'font/'",
    "mime = 'text/css'",
]


def summary_query(source: str) -> str:
    groups = [*CATEGORIES, f"NOT ({' OR '.join(CATEGORIES)})", "NOT secure", "secure", "true"]
    sums = [f"sum(if({group}, {what}, 0))" for what in ("hits", "bytes") for group in groups]
    return f"""
        SELECT labels[2] || '.' || labels[1] AS domain, year, {", ".join(sums)}
        FROM (
            SELECT string_split(site, ',') AS labels, * FROM (
                SELECT split_part(surt, ')', 1) AS site, left(stamp, 4) AS year, mime,
                       url ^@ 'https' AS secure, count(*) AS hits, sum(length) AS bytes
                FROM ({source}) WHERE status ^@ '2' GROUP BY ALL))
        GROUP BY domain, year ORDER BY domain, year"""


if __name__ == "__main__":
    name = sys.argv[1]
    query = summary_query(FROM_CDXJ if ".cdxj" in name else FROM_COLUMNS)
    options = "SEP ' ', HEADER false, USE_TMP_FILE false"
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute(f"COPY ({query}) TO '/dev/stdout' ({options})", {"file": name})
