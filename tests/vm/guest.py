"""Boots Debian's cloud kernel under QEMU, runs a script there, and brings back what it wrote."""

import json
import lzma
import os
import re
import shutil
import subprocess
import tarfile
from collections import Counter
from pathlib import Path

import pytest

from packages import Apt

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TIME_LIMIT = 600

# Each way that a distribution packs its modules.
MODULES = {"af_alg": None, "algif_hash": None, "blake2b_generic": None, "streebog_generic": None,
           "md4": ("xz", "--check=crc32"), "rmd160": ("zstd", "-q", "--rm"), "wp512": ("gzip",)}


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout.decode()


def version_of(package):
    return [int(number) for number in re.findall(r"\d+", package)]


def kernel_warnings(log):
    """A soft lockup is not among them: under emulation it tells only of a busy host."""
    return re.findall(r".*(?:WARNING: (?:CPU|\S+ at)|\bBUG\b(?!: soft lockup)|Oops).*", log)


class Kernel:
    """The newest in these Debian suites. Without any: the machine's own, or KTOP_TEST_KERNEL."""

    def __init__(self, *suites):
        offers = {package: apt for apt in map(Apt, suites or [None])
                  for package in apt.depends("linux-image-cloud-amd64", r"linux-image-\S+")}
        if not offers:
            pytest.skip("apt knows no linux-image-cloud-amd64; try `apt-get update`")
        self.package = max(offers, key=version_of)
        self.apt = offers[self.package]
        if not suites:
            self.package = os.environ.get("KTOP_TEST_KERNEL") or self.package
        self.release = self.package.removeprefix("linux-image-")
        image, modules = "./boot/vmlinuz-*", "*/kernel/crypto/*"
        if self.apt.depends(self.package, "linux-(?:binary|modules)-"):
            binary = self.apt.unpacked(f"linux-binary-{self.release}", "*/vmlinuz*")
            self.folder = self.apt.unpacked(f"linux-modules-{self.release}", modules)
        else:
            binary = self.folder = self.apt.unpacked(self.package, image, modules)
        self.image = max(binary.rglob("vmlinuz*"), key=lambda path: path.lstat().st_size)

    def has_module(self, name):
        return any(self.folder.rglob(f"{name}.ko*"))

    def module(self, name):
        path, = self.folder.rglob(f"{name}.ko*")
        return read_module(path)

    def debug_files(self):
        """vmlinux and md4.ko, from the debug package."""
        paths = (f"usr/lib/debug/boot/vmlinux-{self.release}",
                 f"usr/lib/debug/lib/modules/{self.release}/kernel/crypto/md4.ko")
        folder = self.apt.unpacked(f"{self.package}-dbg", *(f"./{path}" for path in paths))
        return [folder / path for path in paths]


def read_module(path):
    return lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()


def pack_initrd(root, initrd):
    names = "\n".join(str(path.relative_to(root)) for path in root.rglob("*"))
    output("cpio", "--quiet", "-o", "-H", "newc", "-O", initrd, input=names.encode(), cwd=root)


class Results:
    """The files that a script left in /out."""

    def __init__(self, archive):
        with tarfile.open(archive) as tar:
            self._files = {Path(member.name).name: tar.extractfile(member).read()
                           for member in tar if member.isfile()}

    def bytes(self, name):
        return self._files[name]

    def text(self, name):
        return self._files[name].decode()

    def reports(self, run):
        assert self.text(f"{run}.status") == "0\n", self.text(f"{run}.log")
        return [json.loads(line) for line in self.text(f"{run}.json").splitlines()]

    def samples(self, run, key, first_report=0, **where):
        """The samples of the chosen rows, counted by one sort key."""
        counts = Counter()
        for report in self.reports(run)[first_report:]:
            for row in report["rows"]:
                if where.items() <= row.items():
                    counts[row[key]] += row["samples"]
        return counts

    def part(self, run):
        """The hottest part of an annotation that has been read."""
        annotations = [report["annotation"] for report in self.reports(run)]
        return max((part for each in annotations if not each["loading"] for part in each["parts"]),
                   key=lambda part: part["samples"])


class Guest:
    def __init__(self, kernel, ktop, folder):
        self.kernel = kernel
        self.folder = folder
        self.root = folder / "root"
        self.add_program(shutil.which("busybox"))
        self.add_program(ktop)
        for name in "kernel_hash", "zeroes":
            self.add_workload(name)
        self.add("init", (HERE / "init").read_bytes()).chmod(0o755)
        self._add_modules()

    def add(self, path, content):
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
        return target

    def add_program(self, path):
        self.add(f"bin/{Path(path).name}", Path(path).read_bytes()).chmod(0o755)
        needs = subprocess.run(["ldd", path], capture_output=True, text=True).stdout
        for library in re.findall(r"(?<=\s)/\S+", needs):
            self.add(library[1:], Path(library).read_bytes()).chmod(0o755)

    def add_workload(self, name, *flags):
        output("gcc", "-O2", "-D_GNU_SOURCE", ROOT / f"tests/workloads/{name}.c", *flags,
               "-o", self.root / "bin" / name)

    def _add_modules(self):
        """Scripts load them from /plain. In /lib/modules, streebog's file is of another build."""
        folder = f"lib/modules/{self.kernel.release}"
        for name, packer in MODULES.items():
            if not self.kernel.has_module(name):
                continue
            self.add(f"plain/{name}.ko", self.kernel.module(name))
            path = self.add(f"{folder}/kernel/{name}.ko",
                            self.kernel.module("wp512" if "streebog" in name else name))
            if packer:
                output(*packer, path)
        files = (self.root / folder / "kernel").iterdir()
        self.add(f"{folder}/modules.dep", "".join(f"kernel/{f.name}:\n" for f in files).encode())

    def run(self, script, megabytes=512, cpus="1", boot_options="", qemu_options=()):
        return boot(self, script, megabytes, f"console=ttyS0 no_timer_check {boot_options}",
                    "qemu-system-x86_64", "-accel", "tcg,thread=single", "-smp", cpus,
                    *qemu_options, "-kernel", self.kernel.image)


def boot(guest, script, megabytes, boot_options, *qemu):
    """Runs the script in a guest of either architecture."""
    guest.add("script", (HERE / script).read_bytes())
    pack_initrd(guest.root, guest.folder / "initrd")
    with open(guest.folder / "results", "wb") as disk:
        disk.truncate(64 << 20)
    output("timeout", str(TIME_LIMIT), *qemu, "-nic", "none", "-m", str(megabytes),
           "-nodefaults", "-display", "none", "-no-reboot", "-initrd", "initrd",
           "-append", f"quiet panic=-1 {boot_options}",
           "-serial", "file:console",
           # Otherwise a read can be over before its task has begun to wait.
           "-drive", "file=results,format=raw,if=none,id=out,throttling.iops-read=200",
           "-device", "nvme,drive=out,serial=out",
           cwd=guest.folder, stdin=subprocess.DEVNULL)
    console = (guest.folder / "console").read_text(errors="replace")
    assert "script ended with 0" in console, f"{console}\nsee {guest.folder / 'results'}, a tar"
    results = Results(guest.folder / "results")
    assert not kernel_warnings(results.text("dmesg")), results.text("dmesg")
    return results
