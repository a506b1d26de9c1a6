"""A library that is mapped from inside an archive has names, callers and lines."""

import zipfile

import pytest

from harness import needs_sampling

pytestmark = needs_sampling

PAGE = 4096
SAMPLING = ("-e", "cpu-clock:u", "-F", 2000)
NAMES = ("first", "second")


def library(workloads, name, *flags):
    return workloads.build("archived_library", (
        "-shared", "-fPIC", "-nostdlib", f"-DINNER={name}_inner", f"-DOUTER={name}_outer",
        f"-Wl,-e,{name}_outer", *flags)).read_bytes()


@pytest.fixture
def command(workloads, tmp_path):
    """Runs two libraries of one layout from a zip file, which is padded as by zipalign."""
    path, offsets = tmp_path / "app.apk", []
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest", "text " * 2000)
        for name, flags in zip(NAMES, [(), ("-Wl,--build-id=none",)]):
            member = zipfile.ZipInfo(f"lib/x86_64/lib{name}.so")
            end = archive.fp.tell() + zipfile.sizeFileHeader + len(member.filename)
            member.extra = bytes(-end % PAGE)
            offsets.append(end + len(member.extra))
            archive.writestr(member, library(workloads, name, *flags))
    return workloads.build("archive_loader"), path, *offsets


def test_each_member_has_its_own_stacks(ktop, command):
    stacks = ktop.stacks(*SAMPLING, "-g", "--", *command)
    for name in NAMES:
        assert {(stack.mark, stack.frames[-3:]) for stack in stacks.ending_in(f"{name}_inner")} \
            == {(None, ("main", f"{name}_outer", f"{name}_inner"))}


def test_each_member_is_an_object_with_lines(ktop, command):
    profile = ktop.profile(*SAMPLING, "--sort=dso,symbol,srcline", "--", *command)
    assert {(row["dso"], row["symbol"], row["srcline"].split("/")[-1].split(":")[0])
            for row in profile.rows() if row["symbol"].endswith("_inner")} == \
        {(f"app.apk!lib{name}.so", f"{name}_inner", "archived_library.c") for name in NAMES}


def test_an_archive_of_any_format(ktop, workloads, tmp_path):
    (tmp_path / "bundle").write_bytes(b"x" * 3 * PAGE + library(workloads, "first"))
    profile = ktop.profile(*SAMPLING, "--sort=dso,symbol", "--", workloads.build("archive_loader"),
                           tmp_path / "bundle", 3 * PAGE)
    assert profile.values("dso", symbol="first_inner") == {"bundle!0x3000"}
