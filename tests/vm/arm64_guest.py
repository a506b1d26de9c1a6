"""Builds ktop and workloads for arm64, and runs a script with them in an emulated arm64 machine."""

import os
import re
import shutil
import subprocess

import pytest

from guest import HERE, ROOT, boot, output

SYSROOT = ROOT / "build/vm/arm64"
LIBRARY_FOLDERS = "lib/aarch64-linux-gnu", "usr/lib/aarch64-linux-gnu"
GCC = HERE / "cross-gcc",
CLANG = "clang", "--target=aarch64-linux-gnu", f"--sysroot={SYSROOT}", "-fuse-ld=lld"

# Both have a PMU. The second has pointer authentication and BTI too, and is slower.
PLAIN_CPU = "cortex-a72"
SIGNING_CPU = "max,pauth-impdef=on,sve=off"


def cross_make(*targets):
    if not os.environ.get("KTOP_TEST_VMLINUX"):
        pytest.skip("arm64 is tested by `make test-vm`")
    for tool in "qemu-system-aarch64", "qemu-aarch64", "aarch64-linux-gnu-ld", "clang", "ld.lld":
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")
    fetch = subprocess.run([HERE / "cross-sysroot", SYSROOT], capture_output=True, text=True)
    if fetch.returncode:
        pytest.skip(f"cannot download arm64 packages: {fetch.stderr.strip()}")
    paths = [f"build/arm64/{target}" for target in targets]
    output(HERE / "cross-make", "WERROR=-Werror", *paths)
    return [ROOT / path for path in paths]


class Arm64Guest:
    """A script has the functions of `init`, and may load any module given to add_module()."""

    def __init__(self, folder):
        ktop, = cross_make("ktop")
        self.folder = folder
        self.root = folder / "root"
        self.add("init", (HERE / "init").read_bytes())
        self.add("lib/ld-linux-aarch64.so.1", (SYSROOT / "lib/ld-linux-aarch64.so.1").read_bytes())
        self.add("lib/terminfo/x/xterm", (SYSROOT / "lib/terminfo/x/xterm").read_bytes())
        self.add_program(SYSROOT / "bin/busybox")
        self.add_program(ktop)
        for name in "af_alg", "algif_hash":
            self.add_module(name)

    def add(self, path, content):
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
        target.chmod(0o755)
        return target

    def add_module(self, name):
        path, = SYSROOT.glob(f"lib/modules/*/kernel/**/{name}.ko")
        self.add(f"plain/{name}.ko", path.read_bytes())
        self.add(path.relative_to(SYSROOT), path.read_bytes())

    def add_program(self, path, target=None):
        self._add_libraries(self.add(target or f"bin/{path.name}", path.read_bytes()))

    def _add_libraries(self, path):
        for name in re.findall(r"NEEDED.*\[(.*)\]", output("readelf", "-d", path)):
            for library in (f"{folder}/{name}" for folder in LIBRARY_FOLDERS):
                if (SYSROOT / library).exists() and not (self.root / library).exists():
                    self._add_libraries(self.add(library, (SYSROOT / library).read_bytes()))

    def compile(self, source, *flags, name=None, compiler=CLANG):
        """Puts a file of tests/workloads into /bin."""
        source = ROOT / "tests/workloads" / source
        program = self.root / "bin" / (name or source.stem)
        output(*compiler, "-O2", "-g", "-D_GNU_SOURCE", "-pthread", source, *flags, "-o", program)
        self._add_libraries(program)
        return program

    def run(self, script, cpu=PLAIN_CPU, megabytes=512, counted=False):
        """`script` is a file of this folder. If `counted`, each instruction takes 4 ns of the
        guest's time, whatever the host's load."""
        clock = ("-icount", "shift=2,sleep=off") if counted else ()
        kernel, = SYSROOT.glob("boot/vmlinuz-*")
        return boot(self, script, megabytes, "console=ttyAMA0", "qemu-system-aarch64", "-M", "virt",
                    "-cpu", cpu, "-accel", "tcg", "-kernel", kernel, *clock)
