"""Marks the lines of the product that run, in every process of the tests. Needs Python 3.13.

Starting coverage.py costs more than most of the thousands of commands that the tests run, and it
loses what a killed worker did. So each source file gets a shared map, with a byte for each line,
and coverage.py only writes the report (see line_coverage.py).
"""

import mmap
import sys

MOST_LINES = 4096


def start(root, folder):
    """Called from a .pth file. Only files that have a map in the folder are watched."""
    monitoring, maps = sys.monitoring, {}
    tool = monitoring.COVERAGE_ID

    def open_map(source):
        if not source.startswith(root + "/"):
            return None
        try:
            with open(folder + source.removeprefix(root), "r+b", buffering=0) as file:
                return mmap.mmap(file.fileno(), MOST_LINES, trackfd=False)
        except OSError:
            return None

    def on_start(code, _offset):
        if code.co_filename not in maps:
            maps[code.co_filename] = open_map(code.co_filename)
        if maps[code.co_filename] is not None:
            monitoring.set_local_events(tool, code, monitoring.events.LINE)
        return monitoring.DISABLE

    def on_line(code, line):
        maps[code.co_filename][line] = 1
        return monitoring.DISABLE

    if monitoring.get_tool(tool):  # a virtual environment may read its .pth files twice
        return
    monitoring.use_tool_id(tool, "line marks")
    monitoring.register_callback(tool, monitoring.events.PY_START, on_start)
    monitoring.register_callback(tool, monitoring.events.LINE, on_line)
    monitoring.set_events(tool, monitoring.events.PY_START)
