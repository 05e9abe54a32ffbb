"""Small archives for tests, and running a scan over them."""

import csv
import hashlib
import io
import zipfile
from html import escape

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from cdxtally.apps.changes.cli import main

SITE = "http://www.agency.example"
FOLDER = "http_www.agency.example"


def article(name, text="", extra=""):
    """A page whose text no other name shares."""
    sentences = " ".join(f"The {name} survey found {name} trait {n} near {name}." for n in range(9))
    return (
        f"<html><head><title>{name}</title></head><body><nav><a href='/'>Home</a></nav>"
        f"<main><h1>{name}</h1><p>{sentences}</p><p>{text}</p>{extra}</main></body></html>"
    )


def as_bytes(body):
    return body.encode() if isinstance(body, str) else body


def pdf(*sheets, producer="one", picture=None):
    """A PDF with these lists of lines. Readers rebuild the table of offsets that it lacks.

    `picture` is the side of a grey square on each sheet, and a letter for its shade.
    """
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(sheets)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(sheets)}/MediaBox[0 0 900 900]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for lines in sheets:
        text = "BT /F 10 Tf 14 TL 50 850 Td " + " ".join(f"({line})'" for line in lines) + " ET"
        if picture:
            side, shade = picture
            text += f" BI /W {side} /H {side} /BPC 8 /CS /G ID {shade * side**2} EI"
        fonts = "/Resources<</Font<</F 3 0 R>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R{fonts}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(text)}>>\nstream\n{text}\nendstream")
    body = "".join(f"{n} 0 obj\n{text}\nendobj\n" for n, text in enumerate(objects, 1))
    return f"%PDF-1.4\n% {producer}\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode()


def export_files(day, pages, site=SITE):
    """A PageFreezer export of January `day`, 2017, as a map of paths to their content."""
    root = f"storage/export/climate/agency_77_2017-01-{day:02}/{FOLDER}"
    files, documents = {}, []
    for number, (path, body) in enumerate(pages.items()):
        filename = f"{FOLDER}/{number}.{path.rpartition('.')[2] if '.' in path else 'html'}"
        files[f"{root}/01_{day:02}_2017/{filename}"] = as_bytes(body)
        documents.append(
            f'<document url="{escape(path if "://" in path else site + path)}" '
            f'timestamp="{day:02}-01-2017 06:22 PM" '
            f'hash="{hashlib.sha512(as_bytes(body)).hexdigest()}" filename="{filename}"/>\n'
        )
    files[f"{root}/{FOLDER}_01_{day:02}_2017.xml"] = (
        f"<?xml version='1.0'?>\n<site url='{site}/'>\n"
        f"<snapshot timestamp='{day:02}-01-2017 07:22 PM'>{''.join(documents)}</snapshot></site>"
    ).encode()
    return files


def change_index(files, change):
    name = next(name for name in files if name.endswith("_2017.xml"))
    return {**files, name: change(files[name])}


def write_zip(path, files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, body in files.items():
            archive.writestr(name, body)
    return path


def write_folder(path, files):
    for name, body in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(body)
    return path


def exports(folder, *snapshots):
    """One zip for each map of pages, a week apart."""
    return [
        write_zip(folder / f"{week}.zip", export_files(2 + 7 * week, pages))
        for week, pages in enumerate(snapshots)
    ]


def response(path, date, body="", status="200 OK", revisit=False, gzip=True, **headers):
    """One WARC record. A revisit takes the digest of `body`, and does not hold it."""
    out = io.BytesIO()
    writer = WARCWriter(out, gzip=gzip)
    url, body = path if "://" in path else SITE + path, as_bytes(body)
    fields = {"Content_Type": "text/html", **headers}
    lines = [(name.replace("_", "-"), value) for name, value in fields.items()]
    http = StatusAndHeaders(status, lines, protocol="HTTP/1.1")
    stamp = {"WARC-Date": date if "T" in date else f"{date}T12:00:00Z"}
    record = writer.create_warc_record(
        url, "response", io.BytesIO(body), len(body), http_headers=http, warc_headers_dict=stamp
    )
    if revisit:
        digest = record.rec_headers["WARC-Payload-Digest"]
        record = writer.create_revisit_record(url, digest, url, date, http, stamp)
    writer.write_record(record)
    return out.getvalue()


def crawl(date, pages, **options):
    return b"".join(response(path, date, body, **options) for path, body in pages.items())


def write(path, *parts):
    path.write_bytes(b"".join(parts))
    return path


def read_rows(out):
    with open(out / "changes.csv", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def scan(folder, *words, status=0):
    """Scan into `folder/out`, in this process, and return the CSV's rows."""
    out = folder / "out"
    assert main(["scan", "-j", "1", *map(str, words), "--out-dir", str(out)]) == status
    return read_rows(out) if status != 1 else None


def events(rows):
    return {row["url"].removeprefix(SITE): row["event"] for row in rows}
