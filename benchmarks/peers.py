"""The peers: each job as one DuckDB query, on every core. python peers.py JOB FILE... > OUT

They trust every line and take each key as it stands, so they do less than cdxtally must, and they
hold what they like in memory.
"""

import sys

import duckdb

from mime_counter import KEYS

MACROS = """
    CREATE MACRO cdx(path) AS TABLE
    FROM read_csv(path, sep = ' ', skip = 1, header = false, quote = '', auto_detect = false,
        columns = {surt: VARCHAR, stamp: VARCHAR, url: VARCHAR, mime: VARCHAR, status: VARCHAR,
            digest: VARCHAR, r: VARCHAR, m: VARCHAR, length: BIGINT, V: VARCHAR, g: VARCHAR});
    CREATE MACRO counted(path) AS TABLE FROM cdx(path) WHERE status ^@ '2';
    CREATE MACRO summary(path) AS TABLE
    SELECT text[:space - 1] AS host, text[space:] AS periods
    FROM (SELECT text, instr(text, ' ') AS space
          FROM read_csv(path, sep = chr(1), header = false, quote = '', auto_detect = false,
                        columns = {text: VARCHAR}));"""
FROM_CDXJ = """
    SELECT surt, stamp, got[1] AS url, got[2] AS mime, got[3] AS status, got[4]::BIGINT AS length
    FROM (
        SELECT text[:space - 1] AS surt, text[space + 1:space + 4] AS stamp,
               text[space + 16:] ->> ['url', 'mime', 'status', 'length'] AS got
        FROM (
            SELECT text, instr(text, ' ') AS space
            FROM read_csv($1, sep = chr(1), header = false, quote = '', auto_detect = false,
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


COUNTERS = f"STRUCT({', '.join(f'{key} BIGINT' for key in KEYS)})"
JOBS = {
    "summary": summary_query("FROM cdx($1)"),
    "summary-cdxj": summary_query(FROM_CDXJ),
    "urls": "SELECT url FROM counted($1)",
    "pdfs": "FROM cdx($1) WHERE mime = 'application/pdf' AND stamp ^@ '2023'",
    "parquet": "FROM cdx($1)",
    "sketch": """
        SELECT stamp[:4], approx_count_distinct(surt), approx_count_distinct(digest)
        FROM counted($1) GROUP BY ALL""",
    "stats": """
        SELECT stamp[:4], count(*), sum(length),
               count(DISTINCT surt) FILTER (status ^@ '2' OR mime = 'warc/revisit')
        FROM cdx($1) GROUP BY ALL ORDER BY ALL""",
    "overlap": """
        SELECT count(*) FROM (
            SELECT year, bit_or(side) AS sides
            FROM (SELECT surt, stamp[:4] AS year, 1 AS side FROM counted($1)
                  UNION ALL SELECT surt, stamp[:4], 2 FROM counted($2))
            GROUP BY surt, year)
        GROUP BY year, sides""",
    "missing": """
        SELECT arg_max(url, stamp) FROM counted($2) ANTI JOIN counted($1) USING (surt)
        GROUP BY surt ORDER BY surt""",
    "gaps": """
        SELECT host, list_sum((periods -> '$.*.n_total')::BIGINT[]) AS captures,
               list_max(json_keys(periods))
        FROM summary($2) ANTI JOIN summary($1) USING (host) ORDER BY captures DESC, host""",
    "export": f"""
        SELECT host, entry.key AS period, unnest(entry.value) FROM (
            SELECT host, unnest(map_entries(periods::JSON::MAP(VARCHAR, {COUNTERS}))) AS entry
            FROM summary($1))""",
    # For checking results.
    "rows": "SELECT count(*), sum(length::BIGINT) FROM read_parquet($1)",
    "captures": "SELECT count(*), sum(n_total) FROM read_parquet($1)",
}

if __name__ == "__main__":
    job, *files = sys.argv[1:]
    form = "SEP ' ', HEADER false, QUOTE ''"
    if job in ("parquet", "export"):
        form = "FORMAT parquet, COMPRESSION zstd"
    duckdb.execute("SET enable_progress_bar = false;" + MACROS)
    duckdb.execute(f"COPY ({JOBS[job]}) TO '/dev/stdout' ({form}, USE_TMP_FILE false)", files)
