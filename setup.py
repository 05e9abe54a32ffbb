"""Declares the optional C extension, which setup.cfg cannot."""

from glob import glob

from setuptools import Extension, setup

setup(
    ext_modules=[
        Extension(
            "cdxtally._native",
            sorted(glob("cdxtally/native/*.c")),
            depends=glob("cdxtally/native/*.h"),
            define_macros=[("Py_LIMITED_API", "0x030B0000")],
            extra_compile_args=["-O3", "-fvisibility=hidden"],
            py_limited_api=True,
            optional=True,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
