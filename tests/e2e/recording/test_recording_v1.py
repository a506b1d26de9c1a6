"""A recording of version 1 reads the same in every release. Change neither it nor these numbers."""

from harness import ROOT

FIXTURE = ("--input", ROOT / "tests/fixtures/recording-v1")
MS = 10**6


def test_every_second_has_its_figures(ktop):
    reports = ktop.profile(*FIXTURE, "-d", 1).reports
    assert {report["host"] for report in reports} == {"made-up"}
    assert [(report["time"], report["seconds"], report["event"], report["samples"],
             report["period"], report["lost"], report["throttled"], *report["stacks"].values())
            for report in reports] == [
        ("2020-03-01T03:00:01.000Z", 1, "cpu-clock", 70, 700 * MS, 0, 0, 70, 0, 0),
        ("2020-03-01T03:00:01.000Z", 1, "kmem:kmalloc", 0, 0, 0, 0, 0, 0, 0),
        ("2020-03-01T03:00:02.000Z", 1, "cpu-clock", 14, 180 * MS, 5, 2, 0, 4, 10),
        ("2020-03-01T03:00:02.000Z", 1, "kmem:kmalloc", 6, 6, 3, 2, 6, 0, 0),
        ("2020-03-01T03:01:00.500Z", 0.5, "cpu-clock", 12, 120 * MS, 0, 0, 12, 0, 0),
        ("2020-03-01T03:01:00.500Z", 0.5, "kmem:kmalloc", 0, 0, 0, 0, 0, 0, 0)]
    assert ktop.report(*FIXTURE).startswith(
        "2020-03-01T03:01:00.500Z  made-up  cpu-clock 100 Hz  2.500 s  samples 96  lost 5  "
        "skipped 2  busy 45% of 4 CPUs  stacks 85.4% complete (4 truncated, 10 broken)\n")


def test_every_sample_has_its_names(ktop):
    keys = "comm,pid,tid,cpu,cgroup,dso,symbol,srcline,bytes_req"
    rows = ktop.profile(*FIXTURE, "--no-children", "--sort", keys).rows()
    unit, unknown, none = "/system.slice/shop.service", "[unknown]", "[none]"
    assert [(row["samples"], *(row[key] for key in keys.split(","))) for row in rows] == [
        (50, "shop", 10, 10, 0, unit, "shop", "hash", "table.h:7", none),
        (20, "worker", 10, 11, 3, unit, "[kernel]", "vfs_read", unknown, none),
        (12, "shop", 10, 10, 0, unknown, "shop", "serve", unknown, none),
        (10, "node", 20, 20, 1, unknown, "[jit]", "JS:*render", unknown, none),
        (4, "shop", 10, 10, 0, unknown, "libold.so", "libold.so+0x1040", unknown, none),
        (6, "shop", 10, 10, 0, unknown, "[kernel]", "vfs_read", unknown, "64")]
    processes = ktop.profile(*FIXTURE, "-e", "cpu-clock", "--processes").rows()
    assert [(row["comm"], row["threads"]) for row in processes] == [("shop", 2), ("node", 1)]


def test_every_stack_has_its_frames(ktop):
    run = ktop.run(*FIXTURE, "--format=folded")
    assert run.stdout.splitlines() == [
        "cpu-clock;node;[broken];JS:*render 10",
        "cpu-clock;shop;[truncated];serve;libold.so+0x1040 8",
        "cpu-clock;shop;main;lookup;hash 50",
        "cpu-clock;shop;main;serve 12",
        "cpu-clock;worker;main;serve;vfs_read_[k] 20",
        "kmem:kmalloc;shop;main;vfs_read_[k] 6"]


def test_a_missing_name_has_its_reason(ktop, terminal):
    terminal.start(*FIXTURE)
    terminal.until("recorded")
    terminal.press("i")
    terminal.until("libold.so is stripped")
