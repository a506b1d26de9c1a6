"""`make install` puts a working ktop, its man page and its completions under PREFIX and DESTDIR."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

from harness import ROOT, needs_program
from harness.sanitizer import BUILT

INSTALLED = {"bin/ktop", "share/man/man1/ktop.1", "share/bash-completion/completions/ktop",
             "share/zsh/site-functions/_ktop", "share/doc/ktop/CHANGELOG.md",
             "share/doc/ktop/config.example", "lib/systemd/system/ktop.service"}


@pytest.fixture(scope="module")
def filled():
    """The filled templates, from the build of the binary under test."""
    folder = (ROOT / "build/release" if BUILT.parent == ROOT else BUILT.parent) / "dist"
    if not (folder / "ktop.1").exists():
        pytest.skip(f"{folder} is not built")
    return folder.resolve()


@pytest.fixture
def make(tmp_path):
    """Runs make in a tree that has no sources."""
    tree = tmp_path / "tree"
    for folder in "scripts", "config/dist":
        shutil.copytree(ROOT / folder, tree / folder)
    for folder in "mmap_ring", "symbols", "live", "display":
        (tree / folder).mkdir()
    for name in "Makefile", "CHANGELOG.md":
        shutil.copy(ROOT / name, tree)

    def run(*args, status=0, **env):
        result = subprocess.run(["make", *args], cwd=tree, capture_output=True, text=True,
                                env={"PATH": os.environ["PATH"], **env})
        assert result.returncode == status, result.stderr
        return result

    run.tree = tree
    return run


@pytest.fixture
def make_built(make, binary, filled):
    """The same, where the binary under test counts as already built."""
    (make.tree / "ktop").symlink_to(binary)
    old = [f"--old-file={path}" for path in ["ktop", *filled.iterdir()]]
    return lambda *args, **env: make(f"BUILD={filled.parent}", *old, *args, **env)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def flags(binary):
    text = subprocess.check_output([binary, "-h", "-v"], text=True)
    found = re.findall(r"^  (?:(-\w),?|  ) +(?:(--)(?:\[no-\])?([\w-]+))?", text, re.M)
    flags = {flag for letter, dashes, name in found for flag in (letter, dashes + name) if flag}
    assert len(flags) > 90
    return flags | {"--stdio", "--no-children"}


def test_install_and_uninstall(make_built, tmp_path):
    prefix = tmp_path / "opt"
    make_built("install", f"PREFIX={prefix}")
    assert files_under(prefix) == INSTALLED
    assert (prefix / "bin/ktop").stat().st_mode & 0o7777 == 0o755
    assert subprocess.check_output([prefix / "bin/ktop", "--version"]).startswith(b"ktop ")
    make_built("uninstall", f"PREFIX={prefix}")
    assert not files_under(prefix)


@pytest.mark.parametrize("env, prefix", [({}, "usr/local"), ({"PREFIX": "/usr"}, "usr")])
def test_destdir(make_built, tmp_path, env, prefix):
    stage = tmp_path / "a stage"
    make_built("install", DESTDIR=stage, **env)
    assert files_under(stage) == {f"{prefix}/{path}" for path in INSTALLED}
    unit = stage / prefix / "lib/systemd/system/ktop.service"
    assert f"\t/{prefix}/bin/ktop -a " in unit.read_text()
    assert not re.search("@[A-Z_]+@", (stage / prefix / "share/man/man1/ktop.1").read_text())


def test_a_missing_library_is_named_by_its_package(make, tmp_path):
    picky = tmp_path / "pkg-config"
    picky.write_text('#!/bin/sh\n[ "$2" != libdw ]\n')
    picky.chmod(0o755)
    message = make("build/release/deps.ok", status=2, PKG_CONFIG=picky).stderr
    assert "apt install libdw-dev\n" in message and "dnf install elfutils-devel\n" in message


def test_a_compiler_without_bpf_is_told_of(make):
    message = make("build/release/deps.ok", status=2, BPF_CC="gcc").stderr
    assert "Not found: gcc\n" in message and "apt install clang\n" in message


@pytest.mark.parametrize("version, status", [("2.66.8", 2), ("2.68.0", 0), ("2.100.1", 0)])
def test_an_old_glib_is_refused(make, tmp_path, version, status):
    old = tmp_path / "pkg-config"
    old.write_text(f"#!/bin/sh\necho {version}\n")
    old.chmod(0o755)
    message = make("build/release/deps.ok", status=status, PKG_CONFIG=old).stderr
    assert (f"is {version}, and ktop needs 2.68 or later" in message) == bool(status)


@pytest.mark.parametrize("minor, status", [(4, 2), (10, 0)])
def test_old_kernel_headers_are_refused(make, tmp_path, minor, status):
    header = tmp_path / "old/linux/version.h"
    header.parent.mkdir(parents=True)
    header.write_text(f"#define LINUX_VERSION_CODE {5 << 16 | minor << 8 | 200}\n")
    message = make("build/release/deps.ok", status=status, CPPFLAGS=f"-I{tmp_path}/old").stderr
    assert (f"is 5.{minor}, and ktop needs 5.10 or later" in message) == bool(status)


@pytest.mark.parametrize("absent, status", [("libiberty/demangle", 0), ("demangle", 2)],
                         ids=["as on Fedora", "nowhere"])
def test_libiberty_s_header_has_two_places(make, tmp_path, absent, status):
    picky = tmp_path / "cc"
    picky.write_text(f'#!/bin/sh\ncase $* in *-E*) ! grep -q {absent} ;; esac\n')
    picky.chmod(0o755)
    message = make("build/release/deps.ok", status=status, CC=picky).stderr
    assert ("dnf install binutils-devel\n" in message) == bool(status)


@pytest.mark.parametrize("cflags, fortified", [("-O3", True), ("-O2 -O0", False),
                                               ("-O1 -fsanitize=address", False)])
def test_the_environments_flags_follow_the_hardening(make, cflags, fortified):
    for name in "main.c", "live/codec/profile.proto":
        (make.tree / name).parent.mkdir(exist_ok=True)
        (make.tree / name).touch()
    plan = make("--dry-run", "ktop", CC="gcc -DA", CPPFLAGS="-DB", CFLAGS=cflags, LDFLAGS="-Lc",
                PKG_CONFIG="true").stdout
    assert re.search(rf"^gcc -DA .*-fstack-protector-strong .* -DB {cflags} .*main.c", plan, re.M)
    assert re.search(rf"^gcc -DA .*-pie .*-z,now {cflags} +-Lc ", plan, re.M)
    assert ("-D_FORTIFY_SOURCE" in plan) == fortified


def test_the_man_page_is_sound_and_has_every_flag(filled, flags):
    needs_program("mandoc")
    page = subprocess.check_output(["mandoc", "-W", "warning", "-T", "ascii", filled / "ktop.1"],
                                   text=True)
    options = re.sub(".\b", "", page).split("\nOPTIONS\n")[1].split("\nVALUES\n")[0]
    assert flags <= set(re.findall(r"-[\w-]+", options))


def complete_in_bash(filled, line):
    library = "/usr/share/bash-completion/bash_completion"
    if not os.path.exists(library):
        pytest.skip("bash-completion is not installed")
    words = re.split(" |(=)", line)
    script = f"""
        . {library}; . {filled}/ktop.bash
        COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)}
        COMP_WORDS=({shlex.join(word for word in words if word is not None)})
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _ktop; echo "${{COMPREPLY[@]}}"
    """
    return set(subprocess.check_output(["bash", "-c", script], text=True).split())


def test_bash_completes_flags_and_values(filled, flags):
    assert flags <= complete_in_bash(filled, "ktop -")
    assert complete_in_bash(filled, "ktop --format=f") == {"folded"}
    assert complete_in_bash(filled, "ktop -F 99 -gs pid,sr") == {"pid,srcline", "pid,srcfile"}
    assert str(os.getpid()) in complete_in_bash(filled, "ktop -p ")


def test_zsh_is_told_every_flag(filled, flags):
    needs_program("zsh")
    script = f"_arguments() {{ print -rl -- $@ }}; . {filled}/ktop.zsh"
    specs = subprocess.check_output(["zsh", "-fc", script], text=True)
    assert flags <= set(re.findall(r"^\*(-[\w-]+)", specs, re.M))
    assert re.search(r"^\*--format=\[.*\]:FORMAT: _ktop_value one words text json ", specs, re.M)
