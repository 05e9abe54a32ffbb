"""Usage: line_coverage.py start|report FOLDER, in the checkout.

`start` makes every later process of this Python mark its lines in the folder. `report` ends that,
prints the lines that never ran, and fails below the floor in pyproject.toml.
"""

import shutil
import sys
import sysconfig
from pathlib import Path

import coverage
import line_marks

ROOT = Path.cwd()
SOURCES = [*ROOT.glob("cdxtally/**/*.py"), *(set(ROOT.glob("*.py")) - {ROOT / "setup.py"})]
HOOK = Path(sysconfig.get_path("purelib"), "line_marks.pth")


def start(folder):
    for source in SOURCES:
        marks = folder / source.relative_to(ROOT)
        marks.parent.mkdir(parents=True, exist_ok=True)
        marks.write_bytes(bytes(line_marks.MOST_LINES))
    shutil.copy(Path(__file__).with_name("line_marks.py"), HOOK.parent)
    HOOK.write_text(f"import line_marks; line_marks.start({str(ROOT)!r}, {str(folder)!r})\n")


def report(folder):
    HOOK.unlink(missing_ok=True)
    measured = coverage.Coverage(data_file=None)
    for source in SOURCES:
        marks = (folder / source.relative_to(ROOT)).read_bytes()
        measured.get_data().add_lines({str(source): [n for n, ran in enumerate(marks) if ran]})
    percent, floor = measured.report(), measured.get_option("report:fail_under")
    if percent < floor:
        sys.exit(f"The tests ran {percent:.2f}% of the lines, and the floor is {floor}%.")


if __name__ == "__main__":
    {"start": start, "report": report}[sys.argv[1]](Path(sys.argv[2]).resolve())
