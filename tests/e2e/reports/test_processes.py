"""The kernel's task statistics, in --processes and in the Processes view."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import needs_program, needs_whole_system, parse_json, wait_until
from harness.processes import until_it_has_run

MIB = 1 << 20
DELAYS = ("io_wait_ns", "swap_wait_ns", "reclaim_wait_ns")
COUNTERS = ("cpu_wait_ns", *DELAYS, "read_bytes", "written_bytes", "disk_read_bytes",
            "disk_written_bytes", "voluntary_switches", "forced_switches", "resident_bytes")

pytestmark = needs_whole_system


@pytest.fixture
def statistics(ktop):
    answer = re.search(r"^task statistics +(.*)", ktop.run("--check").stdout, re.M)[1]
    if answer != "yes" and "task_delayacct" not in answer:
        pytest.skip(answer)


def rows(run, **where):
    return [row for report in parse_json(run.stdout) for row in report["rows"]
            if where.items() <= row.items()]


def total(run, key, **where):
    return sum(row[key] or 0 for row in rows(run, **where))


def work(workload):
    workload.go()
    workload.expect("done")


def test_counts_are_exact_and_only_the_targets(ktop, workloads, statistics):
    workload, other = workloads.start("taskstats_load"), workloads.start("taskstats_load")
    work(workload)
    run = ktop.watch("--processes", "-s", "tid", "-F", 1, "-p", workload.pid)
    work(other)
    work(workload)
    workload.process.stdin.close()
    run.wait()

    assert total(run, "written_bytes", comm="writer") == 64 * MIB
    assert 300 <= total(run, "voluntary_switches", comm="napper") <= 310
    assert total(run, "written_bytes", comm="napper") == 0
    assert total(run, "written_bytes", comm="mayfly") == 200 * 4096
    assert total(run, "processes", comm="mayfly") >= 200
    assert total(run, "samples", comm="mayfly") < 20
    assert not rows(run, pid=other.pid)

    switch = Path("/proc/sys/kernel/task_delayacct")
    if switch.exists() and switch.read_text() == "0\n":
        assert {row[key] for row in rows(run) for key in DELAYS} == {None}
        assert run.stderr.count("sysctl kernel.task_delayacct=1") == 1


def test_a_command_counts_from_its_birth(ktop, workloads, statistics):
    script = f"echo | {workloads.build('taskstats_load')} > /dev/null"
    heading, *lines = (line.split("\t") for line in ktop.report(
        "--processes", "--format=tsv", "-E", 0, "-d", 60, "--comms", "mayfly", "--",
        "sh", "-c", script).splitlines())
    row, = (dict(zip(heading, line, strict=True)) for line in lines)
    assert (row["pid"], row["processes"], row["written_bytes"]) == ("-", "200", str(200 * 4096))


def test_two_spinners_on_one_cpu_wait_half_the_time(ktop, workloads, statistics):
    pin = ("taskset", "-c", max(os.sched_getaffinity(0)), "nice", "-n", -20)
    spinners = [workloads.start("spinner", under=pin) for _ in range(2)]
    pids = [spinner.pid for spinner in spinners]
    for spinner in spinners:
        spinner.go()
    report, = parse_json(ktop.report("--processes", "--format=json", "-e", "cpu-clock", "-d", 1,
                                     "--iterations", 1, "-p", ",".join(map(str, pids))))
    assert sorted(row["pid"] for row in report["rows"]) == sorted(pids)
    for row in report["rows"]:
        # What others take of that CPU is waited for too.
        others = 100 - sum(each["cpu_percent"] for each in report["rows"])
        waited = row["cpu_wait_ns"] / report["accounted_seconds"] / 1e7
        assert waited == pytest.approx(50 + others / 2, abs=10)
        assert row["forced_switches"] > 0 and row["voluntary_switches"] == 0
        pages = int(Path(f"/proc/{row['pid']}/statm").read_text().split()[1])
        assert row["resident_bytes"] == pages * os.sysconf("SC_PAGESIZE")


def test_a_cgroup_has_its_short_lived_processes(ktop, workloads, cgroup, statistics):
    workload, other = workloads.start("taskstats_load"), workloads.start("taskstats_load")
    (cgroup / "cgroup.procs").write_text(str(workload.pid))
    run = ktop.watch("--processes", "-s", "cgroup", "-G", cgroup)
    work(other)
    work(workload)
    run.until(lambda: total(run, "written_bytes") >= 64 * MIB + 200 * 4096, "the bytes").stop()
    assert total(run, "written_bytes") == 64 * MIB + 200 * 4096
    assert total(run, "written_bytes", cgroup=f"/{cgroup.name}") >= 64 * MIB


def test_a_cgroup_by_its_full_path_without_the_sort_key(ktop, workloads, cgroup, statistics):
    workload = workloads.start("taskstats_load")
    (cgroup / "cgroup.procs").write_text(str(workload.pid))
    run = ktop.watch("--processes", "-G", cgroup)
    work(workload)
    run.until(lambda: total(run, "written_bytes") >= 64 * MIB, "the bytes").stop()


def test_missed_exits_are_told_and_survived(ktop, workloads, statistics):
    workload = workloads.start("taskstats_load")
    run = ktop.watch("--processes", "-p", workload.pid)
    run.process.send_signal(signal.SIGSTOP)
    subprocess.run([workloads.build("taskstats_load"), "30000"], check=True)
    run.process.send_signal(signal.SIGCONT)
    run.until(lambda: "exits were missed" in run.stderr, "the warning")
    work(workload)
    run.until(lambda: total(run, "written_bytes", comm="mayfly") == 200 * 4096, "later exits")
    run.stop()


def test_another_network_namespace_hears_no_exits(ktop, statistics):
    needs_program("unshare")
    run = ktop.run("--processes", "true", under=("unshare", "--net"))
    assert "ended tasks are missed" in run.stderr


def test_without_privilege_there_are_dashes(ktop, workloads, stranger):
    spinner = workloads.start("spinner", user=stranger)
    spinner.go()
    run = ktop.watch("--processes", "-p", spinner.pid, user=stranger)
    run.until(lambda: rows(run), "a row").stop()
    assert {row[key] for row in rows(run) for key in COUNTERS} == {None}
    assert run.stderr.count("CAP_NET_ADMIN") == 1

    text = ktop.report("--processes", "--duration", 0.3, "-p", spinner.pid, user=stranger)
    assert re.search(rf"% +{spinner.pid} +1 +1( +-){{11}}  spinner +alpha$", text, re.M)


def test_a_format_of_stacks_is_refused(ktop):
    assert "text, json or tsv" in ktop.run("--processes", "--format=folded", status=2).stderr


def test_rewinding_shows_the_figures_of_then(terminal, workloads, statistics):
    workload = workloads.start("taskstats_load")
    terminal.start("--processes", "-d", 1, "--window", 1, "-p", workload.pid)
    terminal.until("No samples in this window")
    terminal.press("w", "w")
    terminal.until("Read/s +Write/s")
    burst = rf"{workload.pid} .*taskstats_load +0 +\d+M "
    work(workload)
    terminal.until(burst)
    terminal.until(burst, present=False)

    def shown_after_a_step_back():
        before = terminal.text()
        terminal.press("[")
        wait_until(lambda: terminal.text() != before, "the window to move")
        return re.search(burst, terminal.text())

    wait_until(shown_after_a_step_back, "the burst to come back")
    terminal.resize(200, 60)
    terminal.press("w", "w", "w")
    terminal.until("CPUwait .* Write/s .* RSS .* Hottest function")
    terminal.press("q")
    terminal.until_exit(0)


def test_figures_go_on_after_an_exec_from_a_second_thread(ktop, workloads, statistics):
    run = ktop.run("--processes", "--format=json", "-d", 0.2, "--duration", 1.6, "--",
                   workloads.build("late_exec"), status=143)
    assert sum(bool(row["written_bytes"]) for row in rows(run, comm="late_exec")) >= 3


def test_a_delay_that_began_before_the_report_is_marked(ktop, workloads, statistics):
    pin = ("taskset", "-c", max(os.sched_getaffinity(0)))
    starved = workloads.start("spinner", under=pin)
    hog = workloads.start("spinner", under=(*pin, "nice", "-n", -20))
    run = ktop.start("--processes", "--batch", "-e", "cpu-clock", "-d", 0.1, "-p", starved.pid)
    starved.go()
    run.until(lambda: "spinner" in run.stdout, "its row")
    os.sched_setscheduler(starved.pid, os.SCHED_IDLE, os.sched_param(0))
    hog.go()
    until_it_has_run(hog, 0.6)
    hog.process.kill()
    run.until(lambda: "%*" in run.stdout, "the marked figure")
    assert all(float(figure) > 100 for figure in re.findall(r"([\d.]+)%\*", run.stop().stdout))
