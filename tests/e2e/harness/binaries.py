"""Variants of tests/workloads/spinner.c, and the tools that take binaries apart."""

import re
import shutil
import subprocess

from .processes import needs_program
from .workloads import FRAME_POINTERS

LIBRARY = ("-shared", "-fPIC")
NO_BUILD_ID = ("-Wl,--build-id=none",)


def tool(*argv, **options):
    needs_program(argv[0])
    return subprocess.run(list(map(str, argv)), check=True, stdout=subprocess.PIPE, text=True,
                          **options).stdout


def spinner(workloads, work, *flags):
    """The build that spins in a function of this name."""
    return workloads.build("spinner", [*FRAME_POINTERS, f"-DWORK={work}", *flags])


def install(source, path):
    """A copy with a new inode."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    shutil.copy(source, path)
    return path


def build_id(path):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", path))[1]


def build_id_path(path):
    """Where the file's debug file belongs, relative to a root."""
    digits = build_id(path)
    return f"usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug"


def address_of(path, symbol):
    return int(re.search(rf"^(\w+) . {symbol}$", tool("nm", path), re.M)[1], 16)


def split(source, binary, debug, link=False):
    """Writes a stripped binary and its debug file."""
    for path in binary, debug:
        path.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", source, debug)
    tool("objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug}"] * link), source, binary)
    return binary


def hottest(ktop, workload, *args, dso="spinner", **options):
    """The name that nearly all samples of a waiting spinner get."""
    workload.go()
    profile = ktop.sample("-p", workload.pid, *args, count=40, where={"dso": dso}, **options)
    return max(profile.values("symbol", dso=dso), key=lambda name: profile.samples(symbol=name))
