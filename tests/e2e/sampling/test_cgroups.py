"""The sort keys cgroup and container."""

import subprocess
from pathlib import Path

import pytest

from harness import needs_whole_system
from harness.processes import mover, remove_cgroup

pytestmark = needs_whole_system

KEYS = "--sort=cgroup,container,pid,symbol"
DOCKER = f"docker-{'5e' * 32}.scope"


@pytest.fixture
def make_group(cgroup, children):
    made = []

    def make(name):
        made.append(cgroup / name)
        made[-1].mkdir()
        return made[-1]

    yield make
    children.end_all()
    for folder in filter(Path.exists, made):
        remove_cgroup(folder)


def path_of(group):
    return f"/{group.parent.name}/{group.name}"


def test_cgroups_from_before_the_start(ktop, workloads, make_group):
    container, service = make_group(DOCKER), make_group("web.service")
    first = workloads.start("split", under=mover(container))
    second = workloads.start("split", under=mover(service))
    run = ktop.watch(KEYS).until_samples(20, pid=first.pid).until_samples(20, pid=second.pid)
    profile = run.stop().profile
    assert profile.values("cgroup", pid=first.pid) == {path_of(container)}
    assert profile.values("container", pid=first.pid) == {"5e5e5e5e5e5e"}
    assert profile.values("container", pid=second.pid) == {"web.service"}


def test_a_process_that_moves_is_counted_where_it_ran(ktop, workloads, make_group):
    old = make_group("old.service")
    split = workloads.start("split", under=mover(old))
    run = ktop.watch(KEYS, "-p", split.pid).until_samples(20, container="old.service")
    (make_group("new.service") / "cgroup.procs").write_text(str(split.pid))
    profile = run.until_samples(300, container="new.service").stop().profile
    assert profile.values("container") == {"old.service", "new.service"}
    assert {row["container"] for row in profile.reports[-2]["rows"]} <= {"new.service"}


def test_a_cgroup_that_is_gone_at_once(ktop, workloads, make_group, children):
    program = workloads.build("split")
    run = ktop.watch(KEYS)
    # On a busy machine, its names take longer to load than a report waits.
    run.until_samples(1, pid=workloads.start(program).pid, symbol="sixty")
    brief = make_group("brief.scope")
    process = children.start([*mover(brief), program, 40], stdout=subprocess.DEVNULL)
    process.wait()
    brief.rmdir()
    assert run.stop().profile.values("cgroup", pid=process.pid, symbol="sixty") == {path_of(brief)}
