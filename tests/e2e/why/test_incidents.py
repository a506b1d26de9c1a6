"""Staged incidents whose cause is known. `ktop --why -G` must put it first."""

import contextlib
import os
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from harness import needs_whole_system, parse_json
from harness.interpreters import DEBIAN
from harness.java import QUIET, compile_java
from harness.postgres import Postgres
from harness.processes import mover
from harness.sanitizer import SANITIZER
from harness.workloads import SOURCES

pytestmark = needs_whole_system

TWO_CPUS = "taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[-2:]))


def seconds_denied(cgroup):
    """By the kernel's count: what its threads waited for a CPU, and what the hypervisor stole."""
    queued = 0
    for tid in (cgroup / "cgroup.threads").read_text().split():
        with contextlib.suppress(OSError):
            queued += int(Path(f"/proc/{tid}/schedstat").read_text().split()[1])
    stolen = int(Path("/proc/stat").read_text().split()[8])
    return queued / 1e9 + stolen / os.sysconf("SC_CLK_TCK")


@pytest.fixture
def why(ktop, cgroup):
    """Other work on the machine or its host is an incident too, which nobody staged. If the kernel
    confirms it, the findings about it are right, and are set aside. `staged` is a kind to keep."""
    def findings(staged=None):
        denied = seconds_denied(cgroup)
        start = time.monotonic()
        run = ktop.run("--why", "-G", cgroup, "--format=json")
        assert SANITIZER or time.monotonic() - start < 5
        report, = parse_json(run.stdout)
        print(run.stdout)
        noise = {"runqueue", "steal"} - {staged} if seconds_denied(cgroup) - denied > 0.2 else ()
        return [finding for finding in report["findings"] if finding["kind"] not in noise]
    return findings


def first(findings, **expected):
    """The text of the first finding, which must have these members."""
    assert findings
    assert {key: findings[0].get(key) for key in expected} == expected, findings
    return findings[0]["text"]


@pytest.fixture
def service(workloads, cgroup):
    """Starts a role of the incident workload in the test's cgroup."""
    def start(role, *args, under=()):
        return workloads.start("incident", role, *args, under=[*mover(cgroup), *under])
    return start


@pytest.fixture(scope="module")
def cluster(public_folder):
    return Postgres(public_folder / "postgres")


@pytest.fixture
def postgres(cluster, cgroup, children):
    """It has the table `orders`, with an index on `id` and none on `customer`."""
    cluster.start(mover(cgroup))
    try:
        cluster.query("""CREATE UNLOGGED TABLE IF NOT EXISTS orders (id, customer)
                             WITH (autovacuum_enabled = off)
                             AS SELECT n, n FROM generate_series(1, 100000) n;
                         CREATE UNIQUE INDEX IF NOT EXISTS by_id ON orders (id)""")
        yield cluster
    finally:
        children.end_all()
        cluster.stop()


@pytest.fixture
def look_up(postgres, children, home):
    """Has pgbench look up orders by a column, ten in each request."""
    def start(column, clients, *flags):
        script = home / "query.sql"
        queries = "\\;".join([f"SELECT * FROM orders WHERE {column} = :n"] * 10)
        script.write_text(f"\\set n random(1, 100000)\n{queries};\n")
        postgres.client(children, "pgbench", "-n", "-T", 60, "-c", clients, "-f", script, *flags)
        postgres.until_backends(clients, "application_name = 'pgbench' AND query <> ''")
    return start


def test_a_missing_index(why, look_up):
    look_up("customer", 1)
    first(why(), kind="cpu", comm="postgres")


def test_a_row_lock(why, postgres, children):
    postgres.client(children, "psql", "-X", "-c", "BEGIN",
                    "-c", "SELECT FROM orders WHERE id <= 8 FOR UPDATE",
                    "-c", "SELECT pg_sleep(60)")
    postgres.until_backends(1, "wait_event = 'PgSleep'")
    for row in range(1, 9):
        postgres.client(children, "psql", "-Xc", f"UPDATE orders SET customer = 0 WHERE id = {row}")
    postgres.until_backends(8, "wait_event = 'transactionid'")
    text = first(why(), kind="lock", comm="postgres", symbol="XactLockTableWait")
    assert "8 processes" in text


def test_a_healthy_database_under_load(why, look_up):
    look_up("id", 4, "--rate", 200)
    assert why() == []


def test_a_mutex(why, service):
    pid = service("orders").pid
    first(why(), kind="lock", pid=pid, comm="orders", symbol="reserve_stock")


def test_fsync(why, service, home):
    kind = subprocess.run(["stat", "-fc", "%T", home], capture_output=True, text=True).stdout
    if kind.strip() in ("tmpfs", "ramfs"):
        pytest.skip("needs a temporary folder on a disk")
    pid = service("billing", under=["env", "-C", home]).pid
    assert "commit_log > fsync" in first(why(), kind="disk", pid=pid, symbol="commit_log")


def test_a_slow_peer(why, service, workloads):
    pid = service("checkout", workloads.start("incident", "slow-prices").read_line()).pid
    first(why(), kind="network", pid=pid, symbol="fetch_price")


def test_a_quota(why, service, quota):
    pid = service("api", under=quota).pid
    findings = why(staged="runqueue")
    assert "0.2 cores" in first(findings, kind="quota", pid=pid, symbol="parse_json")
    assert "runqueue" not in [finding["kind"] for finding in findings]


def ticks_by_process():
    ticks = Counter()
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            fields = stat.read_bytes().rsplit(b")", 1)[1].split()
            ticks[int(stat.parent.name)] = int(fields[11]) + int(fields[12])
    return ticks


def test_a_noisy_neighbour(why, service, workloads, cgroup):
    if (cgroup / "cpu.weight").exists():
        (cgroup / "cpu.weight").write_text("10")
    pid = service("api", under=[*TWO_CPUS, "nice", "-n", 5]).pid
    hog = workloads.start("incident", "transcode", under=TWO_CPUS).pid
    before = ticks_by_process()
    text = first(why(staged="runqueue"), kind="runqueue", pid=pid, comm="api")
    used = ticks_by_process() - before
    named = int(re.search(r"the busiest other process is .* \(pid (\d+)\)", text)[1])
    # Other work on the machine may really have been as busy, or have ended since.
    assert used[named] > 0.7 * used[hog] or not Path(f"/proc/{named}").exists()


def test_a_fault_storm(why, service):
    pid = service("thumbnails").pid
    first(why(), kind="faults", pid=pid, symbol="map_buffer")


def test_growing_memory(why, service):
    pid = service("sessions").pid
    first(why(), kind="memory", pid=pid, comm="sessions")


def test_a_hot_python_function(why, workloads, cgroup):
    pid = workloads.start(Path(DEBIAN["python"]), SOURCES / "python/discounts.py",
                          under=mover(cgroup)).pid
    findings = why()
    first(findings, kind="cpu", pid=pid, symbol="apply_discounts")
    assert len(findings) == 1


def test_a_jvm_that_collects_garbage(why, workloads, cgroup, home):
    classes = compile_java(home, "FullHeap")
    pid = workloads.start(Path(DEBIAN["java"]), *QUIET, "-XX:+UseSerialGC", "-cp", classes,
                          "FullHeap", under=mover(cgroup)).pid
    assert "garbage" in first(why(), kind="cpu", pid=pid, comm="java")


def test_a_healthy_server_under_load(why, service, workloads):
    workloads.start("incident", "checkout", service("web").read_line())
    assert why() == []
