"""Other kernels, many CPUs, CPUs that come and go, and few rights. `make test-vm` runs them."""

import os
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from pytest import approx

from test_guest import new_guest

pytestmark = pytest.mark.skipif(not os.environ.get("KTOP_TEST_VMLINUX"),
                                reason="boots many guests, which is slow: run `make test-vm`")

SUITES = {"5.10": ["bullseye"], "6.1": ["bookworm"], "6.12": ["trixie"],
          "newest": ["stable-backports", "unstable"]}

# The guest's clock counts its instructions, so the host's load bends no share. With
# several CPUs, such a guest does not finish booting.
OWN_TIME = ("-icount", "shift=2,sleep=off")


def boot(tmp_path_factory, script, workloads, suites=(), **options):
    guest = new_guest(tmp_path_factory, *suites)
    for name in workloads:
        guest.add_workload(name, "-pthread", "-fno-optimize-sibling-calls", "-DBURN_STRIDE=50000")
    for program in "setpriv", "unshare":
        guest.add_program(shutil.which(program))
    guest.add("lib/terminfo/l/linux", Path("/lib/terminfo/l/linux").read_bytes())
    return guest.run(script, qemu_options=() if "cpus" in options else OWN_TIME, **options)


@pytest.fixture(scope="module", params=SUITES)
def release(request, tmp_path_factory):
    results = boot(tmp_path_factory, "release.sh", ["split", "chain", "known_counts"],
                   SUITES[request.param])
    assert request.param == "newest" or results.text("release").startswith(f"{request.param}.")
    return results


@pytest.fixture(scope="module")
def hotplug(tmp_path_factory):
    return boot(tmp_path_factory, "hotplug.sh", ["spinner", "stack_depths", "known_counts"],
                cpus="3",
                megabytes=1024, boot_options="maxcpus=2")


@pytest.fixture(scope="module")
def rights(tmp_path_factory):
    return boot(tmp_path_factory, "rights.sh", ["spinner"])


def written(results, run):
    assert results.text(f"{run}.status") == "0\n", results.text(f"{run}.log")
    return results.text(run)


def stacks(results, run, pattern):
    lines = (line.rsplit(" ", 1) for line in written(results, run).splitlines())
    return sum(int(count) for stack, count in lines if re.search(pattern, stack))


def test_the_screen_shows_names(release):
    for name in "sixty", "thirty", "ten":
        assert re.search(rf"\d.*split .*\b{name}\b", written(release, "screen"))


def test_batch_has_the_shares(release):
    text = written(release, "batch")
    shares = [float(re.search(rf"([\d.]+)%.* {name}$", text, re.M)[1])
              for name in ("sixty", "thirty", "ten")]
    assert [100 * share / sum(shares) for share in shares] == approx([60, 30, 10], abs=4), text


def test_dwarf_stacks_are_whole(release):
    assert stacks(release, "dwarf", "^chain;_start;.*;main;outer;middle;inner$") > \
        0.9 * stacks(release, "dwarf", "inner$") > 0
    assert stacks(release, "dwarf", "^zeroes;_start;.*;main;kernel_half;read_zeroes;.*;vfs_read") \
        > 0.9 * stacks(release, "dwarf", "vfs_read") > 0


def test_a_module_has_names_also_in_the_history(release):
    for run in "system", "history":
        assert any(name.startswith("md4_") for name in release.samples(run, "symbol", dso="[md4]"))
    assert release.samples("history", "comm") == release.samples("system", "comm")


@pytest.mark.parametrize("version", SUITES)
def test_a_cpu_that_bounces_unseen_is_sampled_again(tmp_path_factory, version):
    results = boot(tmp_path_factory, "cpu_off_and_on.sh", ["spinner"], SUITES[version], cpus="2")
    assert results.samples("bounced", "symbol", comm="spinner")["alpha"]
    assert results.text("bounced.log").count("has come online") == 1


def test_a_tracepoint_is_exact(release):
    assert release.samples("tracepoint", "comm")["known_counts"] == 500


def test_waits_have_stacks(release):
    assert stacks(release, "waits", ";main;.*nanosleep") > 0.7 * stacks(release, "waits", "") > 0


@pytest.mark.parametrize("comm, cpu", [("first", 1), ("returned", 1), ("late", 2), ("bounced", 1),
                                       ("limited", 1)])
def test_a_cpu_that_comes_is_sampled(hotplug, comm, cpu):
    for run in "all", "chosen", "group", "growth":
        assert set(hotplug.samples(run, "cpu", comm=comm, symbol="deep")) == {cpu}
    assert hotplug.samples("waits", "comm")[f"{comm}_nap"] > 5


def test_a_cpu_that_comes_keeps_to_the_target_and_the_dump(hotplug):
    assert set(hotplug.samples("group", "comm")) <= {"first", "returned", "late", "bounced",
                                                     "limited", "taskset", "init", "[unknown]"}
    assert {int(cpu) for cpu in hotplug.samples("chosen", "cpu")} == {1, 2}
    assert "dumping 32768 bytes" in hotplug.text("growth.log")


def test_only_cpus_that_come_online_are_reopened(hotplug):
    assert Counter(re.findall(r"CPU (\d) has come online\n", hotplug.text("all.log"))) == \
        {"1": 3, "2": 1}


def test_a_task_target_tells_of_a_cpu_that_it_misses(hotplug):
    assert re.findall(r"CPU (\d).* not sampled", hotplug.text("task.log")) == ["2"]


def test_the_header_follows_the_cpus(hotplug):
    """One CPU spins throughout."""
    headers = re.findall(r"busy (\d+)% of (\d) CPU", hotplug.text("header.json"))
    assert re.fullmatch("2+1+2+", "".join(cpus for _, cpus in headers))
    assert max(int(busy) for busy, cpus in headers if cpus == "1") > 90


def test_a_limit_that_falls_is_told(hotplug):
    first, *_, last, _ = hotplug.reports("throttled")
    assert not first["throttled"] and last["throttled"] > last["samples"] > 0


NO_KERNEL, NAMELESS, NAMED = range(3)


@pytest.mark.parametrize("run, others, kernel, cure", [
    ("user-1", True, NAMED, ""),
    ("user0", True, NAMED, ""),
    ("user1", False, NAMED, "only your processes: run as root or set perf_event_paranoid=0"),
    ("user2", False, NO_KERNEL, "no kernel: run as root or set perf_event_paranoid=0"),
    ("user0_kptr1", True, NAMELESS, "CAP_SYSLOG"),
    ("root_kptr1", True, NAMED, ""),
    ("root_kptr2", True, NAMELESS, "kptr_restrict"),
    ("perfmon2", True, NAMELESS, "CAP_SYSLOG"),
    ("syslog2", True, NAMED, ""),
])
def test_each_right_gives_what_it_may(rights, run, others, kernel, cure):
    assert rights.samples(run, "symbol", comm="zeroes")["user_half"]
    assert ("spinner" in rights.samples(run, "comm")) == others
    assert all(name == "alpha" or name.startswith(("[", "0x"))
               for name in rights.samples(run, "symbol", comm="spinner", dso="spinner"))
    names = rights.samples(run, "symbol", comm="zeroes", dso="[kernel]")
    assert bool(names) + any(not name.startswith(("[", "0x")) for name in names) == kernel
    assert cure in rights.text(f"{run}.log")


@pytest.mark.parametrize("run", ["user3", "perfmon3"])
def test_paranoid_3_is_refused_with_the_cure(rights, run):
    assert rights.text(f"{run}.status") == "1\n"
    assert re.search("paranoid is 3; run as root.*CAP_SYS_ADMIN", rights.text(f"{run}.log"))


def test_outsiders_are_not_idle_even_without_kernel_names(rights):
    """An outsider spends a quarter of the time in system calls. Then the machine is idle."""
    busy = rights.samples("inside", "dso", comm="[outside]")
    assert set(busy) == {"[kernel]", "[unknown]"} and busy["[kernel]"] > 0.1 * busy.total()
    assert rights.samples("inside_idle", "comm")["[outside]"] < 0.2 * busy.total()


def test_64_cpus_are_all_sampled_at_a_lower_rate(tmp_path_factory):
    results = boot(tmp_path_factory, "many_cpus.sh", [], cpus="64", megabytes=2048)
    assert {int(cpu) for cpu in results.samples("flat", "cpu")} == set(range(64))
    ticks = [row["period"] / row["samples"] for report in results.reports("flat")
             for row in report["rows"]]
    assert min(ticks) == approx(1e9 / 313, rel=0.01)
    assert re.search("125 Hz.* of 64 CPUs", results.text("dwarf.json"))
