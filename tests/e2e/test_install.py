"""`make install` puts a working ktop under PREFIX and DESTDIR, and nowhere else."""

import os
import shutil
import subprocess

import pytest

from harness import ROOT


@pytest.fixture
def make(binary, tmp_path):
    """Runs make in a copy of the sources, where the binary under test counts as already built."""
    tree = tmp_path / "tree"
    shutil.copytree(ROOT, tree, ignore=shutil.ignore_patterns(".*", "build", "__pycache__"))
    shutil.copy(binary, tree / "ktop")

    def run(*args):
        subprocess.run(["make", "--old-file=ktop", *args], cwd=tree, check=True,
                       env={"PATH": os.environ["PATH"]})

    return run


def files_under(folder):
    return [path for path in folder.rglob("*") if not path.is_dir()]


def test_prefix(make, tmp_path):
    make("install", f"PREFIX={tmp_path}/opt")
    installed = tmp_path / "opt/bin/ktop"
    assert installed.stat().st_mode & 0o7777 == 0o755
    assert subprocess.check_output([installed, "--version"], text=True).startswith("ktop ")


@pytest.mark.parametrize("variables, prefix", [([], "usr/local"), (["PREFIX=/usr"], "usr")])
def test_destdir(make, tmp_path, variables, prefix):
    stage = tmp_path / "stage"
    make("install", f"DESTDIR={stage}", *variables)
    assert stage / prefix / "bin/ktop" in files_under(stage)
    unit = stage / prefix / "lib/systemd/system/ktop.service"
    assert f"\t/{prefix}/bin/ktop -a " in unit.read_text()
    assert files_under(stage) == files_under(stage / prefix)


def test_uninstall_leaves_no_file(make, tmp_path):
    make("install", f"PREFIX={tmp_path}/opt")
    make("uninstall", f"PREFIX={tmp_path}/opt")
    assert files_under(tmp_path / "opt") == []
