"""The twin tests again, on other builds of the C: with sanitizers, and for other processors."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.support import ROOT, missing

WARNINGS = "-Wall -Wextra -Werror -Wno-maybe-uninitialized".split()
FLAGS = ["-shared", "-fPIC", "-DPy_LIMITED_API=0x030B0000", *WARNINGS]
LINES = "tests/captures/test_native.py"
KERNELS = sorted(ROOT.glob("tests/*/test_kernels.py"))


def build(folder, compiler, include, *flags):
    sources = sorted(ROOT.glob("cdxtally/native/*.c"))
    command = [compiler, *FLAGS, f"-I{include}", *flags, *sources, "-o", folder / "_native.so"]
    subprocess.run(command, check=True)


def pass_with(folder, python, tests, **settings):
    script = (
        "import sys, cdxtally, pytest\n"
        f"cdxtally.__path__.insert(0, {str(folder)!r})\n"
        "import cdxtally._native\n"
        f"assert cdxtally._native.__file__.startswith({str(folder)!r})\n"
        "sys.exit(pytest.main(['-qsx', '--noconftest', '-pno:cacheprovider', *sys.argv[1:]]))"
    )
    settings = os.environ | settings | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [*python, "-c", script, *tests]
    done = subprocess.run(command, env=settings, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-3000:]


def test_under_the_sanitizers(tmp_path):
    runtime = subprocess.getoutput("gcc -print-file-name=libasan.so")
    if not os.path.isabs(runtime) or not os.path.exists(runtime):
        missing("gcc has no AddressSanitizer here")
    sanitizers = ["-g", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    build(tmp_path, "gcc", sysconfig.get_path("include"), *sanitizers)
    # A C++ library in the process needs its runtime loaded beside the sanitizer's.
    preload = f"{runtime} {subprocess.getoutput('gcc -print-file-name=libstdc++.so.6')}"
    settings = {"LD_PRELOAD": preload, "PYTHONMALLOC": "malloc", "ASAN_OPTIONS": "detect_leaks=0"}
    pass_with(tmp_path, [sys.executable], [LINES, *KERNELS], **settings)


@pytest.mark.parametrize("flag", ["-DCDXTALLY_NO_AVX512", "-DCDXTALLY_NO_AVX2", "-U__SSE2__"])
def test_with_narrower_vectors(tmp_path, flag):
    if not shutil.which("gcc"):
        missing("no gcc on PATH")
    build(tmp_path, "gcc", sysconfig.get_path("include"), "-O0", flag)
    pass_with(tmp_path, [sys.executable], [LINES, "-k", "fast_path or counting0"])


def test_on_64_bit_arm(tmp_path):
    """Under qemu-user, with a Python for ARM and our own libraries of pure Python."""
    prefix, compiler = os.environ.get("CDXTALLY_ARM_PYTHON"), "aarch64-linux-gnu-gcc"
    if not (prefix and shutil.which(compiler) and shutil.which("qemu-aarch64")):
        missing(f"this needs {compiler}, qemu-aarch64 and CDXTALLY_ARM_PYTHON")
    build(tmp_path, compiler, f"{prefix}/include/python3.11", "-O1")
    code = subprocess.getoutput(f"aarch64-linux-gnu-objdump -d {tmp_path}/_native.so")
    assert "\taddp\tv" in code, "the NEON path was not built"
    python = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", f"{prefix}/bin/python3.11"]
    chosen = "(fast_path or counting0 or kernels) and not (librarys or memo)"
    tests = [LINES, "tests/captures/test_kernels.py", "-k", chosen]
    pass_with(tmp_path, python, tests, PYTHONPATH=os.pathsep.join(filter(_is_library, sys.path)))


def _is_library(path):
    return path.endswith("site-packages")
