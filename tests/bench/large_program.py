"""Makes C++ programs with any amount of DWARF, from renamed copies of a few compiled units."""

import itertools
import subprocess
import tempfile
from pathlib import Path

from loads import BUILD, HERE

VARIANTS = 3
MODULE = HERE / "module.cc"


def unit(variant):
    path = BUILD / f"module{variant}.o"
    if not path.exists():
        subprocess.run(["g++", "-std=c++17", "-O2", "-g", f"-DVARIANT={variant}", "-c", MODULE,
                        "-o", path], check=True)
    return path.read_bytes()


def dwarf_bytes(path):
    sizes = subprocess.run(["size", "-A", path], capture_output=True, text=True, check=True).stdout
    return sum(int(line.split()[1]) for line in sizes.splitlines() if line.startswith(".debug_"))


def link(program, copies):
    """Each copy gets a namespace and a file name of its own, in symbols and DWARF alike."""
    units = itertools.cycle([unit(variant) for variant in range(VARIANTS)])
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        objects = [Path(folder, f"{i}.o") for i in range(copies)]
        for i, path in enumerate(objects):
            path.write_bytes(next(units).replace(b"m0000", b"m%04d" % i)
                             .replace(b"module.cc", b"mo%04d.cc" % i))
        subprocess.run(["g++", "-O2", "-g", "-fuse-ld=lld", "-Wl,--build-id",
                        HERE / "modules_main.cc", *objects, "-o", program], check=True)


def with_dwarf(megabytes):
    program = BUILD / f"modules{megabytes}"
    if not program.exists():
        link(program, 4 * VARIANTS)
        link(program, round(4 * VARIANTS * megabytes * 1e6 / dwarf_bytes(program)))
    return program


def compressed(program):
    """As Debian's debug files are."""
    copy = program.with_name(f"{program.name}z")
    if not copy.exists():
        subprocess.run(["objcopy", "--compress-debug-sections=zlib", program, copy], check=True)
    return copy
