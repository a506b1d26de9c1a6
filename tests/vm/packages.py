"""Finds and unpacks packages of other Debian releases, from the machine's own Debian source."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

CACHE = Path(__file__).resolve().parents[2] / "build/vm"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def own_source():
    targets = subprocess.run(["apt-get", "indextargets", "--format", "$(REPO_URI)",
                              "Label: Debian"], capture_output=True, text=True).stdout.split()
    if not targets:
        pytest.skip("apt has no Debian source; try `apt-get update`")
    return targets[0]


class Apt:
    """The machine's own apt, or one with a private state that knows only `suite`."""

    def __init__(self, suite=None):
        self.options = []
        if not suite:
            return
        state = CACHE / f"apt-{suite}"
        (state / "lists/partial").mkdir(parents=True, exist_ok=True)
        (state / "sources.list").write_text(
            f"deb [arch=amd64 signed-by={KEYRING}] {own_source()} {suite} main\n")
        for option in (f"Dir::State::Lists={state}/lists", "Dir::State::status=/dev/null",
                       f"Dir::Cache={state}", f"Dir::Etc::SourceList={state}/sources.list",
                       "Dir::Etc::SourceParts=-", "Acquire::Languages=none",
                       "Dir::Cache::pkgcache=pkgcache.bin"):
            self.options += "-o", option
        self._run("apt-get", "update", "--error-on=any")

    def _run(self, program, *arguments, **options):
        done = subprocess.run([program, *self.options, *arguments], capture_output=True, text=True,
                              **options)
        if done.returncode:
            pytest.skip(f"{program} {' '.join(arguments)}: {done.stderr.strip()}")
        return done.stdout

    def depends(self, package, pattern):
        return re.findall(f"Depends: ({pattern})", self._run("apt-cache", "depends", package))

    def unpacked(self, package, *members):
        """The folder that holds these files of the package. Nothing is installed."""
        folder = CACHE / package
        if all(any(folder.glob(member.replace("*/", "**/"))) for member in members):
            return folder
        shutil.rmtree(folder, ignore_errors=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as draft:
            self._run("apt-get", "download", package, cwd=draft)
            deb, = Path(draft).glob("*.deb")
            files = Path(draft, "files")
            files.mkdir()
            with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", deb],
                                  stdout=subprocess.PIPE) as archive:
                subprocess.run(["tar", "-x", "--wildcards", *members], stdin=archive.stdout,
                               cwd=files, check=True)
            return files.rename(folder)

    def unpacked_root(self, name, *packages):
        """A folder with these packages and all that they depend on. None of their scripts runs."""
        folder = CACHE / name
        if folder.exists():
            return folder
        plan = self._run("apt-get", "-s", "--no-install-recommends", "install", *packages)
        with tempfile.TemporaryDirectory(dir=CACHE) as draft:
            self._run("apt-get", "download", *re.findall(r"^Inst (\S+)", plan, re.M), cwd=draft)
            for deb in Path(draft).glob("*.deb"):
                subprocess.run(["dpkg-deb", "-x", deb, "files"], cwd=draft, check=True)
            return Path(draft, "files").rename(folder)
