"""Declares the optional C extension, which setup.cfg cannot."""

import sys
from glob import glob

from setuptools import Extension, setup

# A build serves this Python and later ones, but not earlier ones: from 3.13 on, the headers pick
# functions that behave otherwise there, whatever Py_LIMITED_API says.
MAJOR, MINOR = sys.version_info[:2]

setup(
    ext_modules=[
        Extension(
            "cdxtally._native",
            sorted(glob("cdxtally/native/*.c")),
            depends=glob("cdxtally/native/*.h"),
            define_macros=[("Py_LIMITED_API", f"0x{MAJOR:02X}{MINOR:02X}0000")],
            extra_compile_args=["-O3", "-fvisibility=hidden"],
            py_limited_api=True,
            optional=True,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": f"cp{MAJOR}{MINOR}"}},
)
