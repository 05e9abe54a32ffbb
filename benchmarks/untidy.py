"""Writes an index again in another dialect: python untidy.py openwayback|array < INDEX"""

import json
import sys


def openwayback(line: str) -> str:
    key, time, text = line.split(" ", 2)
    given = json.loads(text)
    members = {"uri": given["url"], "mct": given["mime"], "sha": given["digest"]}
    members |= {"hsc": int(given["status"]), "rle": int(given["length"])}
    members["ref"] = f"warcfile:{given['filename']}#{given['offset']}"
    iso = f"{time[:4]}-{time[4:6]}-{time[6:8]}T{time[8:10]}:{time[10:12]}:{time[12:]}Z"
    return f"({key.replace(')', ',)', 1)} {iso} response {json.dumps(members)}\n"


def array_row(line: str) -> str:
    fields = line.split()
    return ",\n" + json.dumps([*fields[:6], fields[8]], separators=(",", ":"))


if sys.argv[1] == "openwayback":
    sys.stdout.writelines(map(openwayback, sys.stdin))
else:
    next(sys.stdin)
    sys.stdout.write('[["urlkey","timestamp","original","mimetype","statuscode","digest","length"]')
    sys.stdout.writelines(map(array_row, sys.stdin))
    sys.stdout.write("]\n")
