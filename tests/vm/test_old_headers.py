"""The source compiles against Debian 11's headers, which are those of Linux 5.10 and glibc 2.31.

GLIB_VERSION_MAX_ALLOWED holds every build to the oldest GLib, so that needs no test.
Debian 11's libtraceevent is older than scripts/packages allows, and it has no Zydis.
"""

import os
import platform
import re
import subprocess
from pathlib import Path

import pytest

from packages import Apt

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = "config", "mmap_ring", "symbols", "live", "display"
LIBRARIES = ("libc6-dev", "libelf-dev", "libdw-dev", "libunwind-dev", "libzstd-dev",
             "libjson-c-dev", "libncurses-dev", "libnl-3-dev",
             "libmicrohttpd-dev", "libiberty-dev", "libpfm4-dev")
USES_THE_KERNEL = re.compile(r"<(linux|asm)/|\b(PERF|SYS|TASKSTATS)_|perf_event_attr|attrs\[")

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="fetches amd64 packages")


def sources():
    return [path for folder in FOLDERS for path in (ROOT / folder).rglob("*.c")
            if not path.stem.endswith("_arm64")]


def compile_against(packages, paths, build):
    apt = Apt("bullseye")
    flags = []
    for package in packages:
        top = apt.unpacked(package, "./usr/include") / "usr/include"
        for folder in "", "x86_64-linux-gnu", "json-c", "libnl3":
            flags += [f"-isystem {top / folder}"] * (top / folder).is_dir()
    objects = [build / path.relative_to(ROOT).with_suffix(".o") for path in paths]
    done = subprocess.run(["make", "-sk", f"-j{os.cpu_count()}", f"BUILD={build}", "WERROR=-Werror",
                           f"CC=cc {' '.join(flags)}", "CFLAGS=-fsyntax-only", *objects],
                          cwd=ROOT, env={"PATH": os.environ["PATH"]}, capture_output=True,
                          text=True)
    assert done.returncode == 0, done.stderr


def test_old_kernel_headers(tmp_path):
    compile_against(["linux-libc-dev"],
                    [path for path in sources() if USES_THE_KERNEL.search(path.read_text())],
                    tmp_path)


@pytest.mark.skipif(not os.environ.get("KTOP_TEST_VMLINUX"),
                    reason="compiles every file, which is slow: run `make test-vm`")
def test_old_libraries(tmp_path):
    compile_against(["linux-libc-dev", *LIBRARIES], sources(), tmp_path)
