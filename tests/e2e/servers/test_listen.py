"""--listen. The slow cases start with the module, and are judged by its last tests."""

import contextlib
import gzip
import json
import os
import re
import select
import shutil
import socket
import subprocess
import sys
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from harness import (ROOT, Children, Ktop, Workloads, needs_program, needs_root, needs_sampling,
                     wait_until)
from harness.pprof import Pprof
from harness.processes import PATIENCE
from harness.server import PROFILE, Server, fetch

pytestmark = needs_sampling

SPLIT = {"sixty": 0.6, "thirty": 0.3, "ten": 0.1}


def documented(language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs/servers.md").read_text(), re.S)[1]


def start_prometheus(children, folder, servers):
    config = documented("yaml").replace("15s", "200ms")
    for number, server in enumerate(servers, 1):
        config = config.replace(f"web{number}:6060", f"127.0.0.1:{server.port}")
    (folder / "prometheus.yml").write_text(config)
    with open(folder / "log", "w") as log:
        children.start(["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                        "--web.listen-address=127.0.0.1:0"], cwd=folder, stderr=log)


def drip(client):
    """Sends a header without end. Returns whether the server hung up."""
    with client, contextlib.suppress(ConnectionError):
        for _ in range(5 * PATIENCE):
            if select.select([client], [], [], 0.2)[0]:
                return not client.recv(1)
            client.send(b"x")
        return False
    return True


class Fleet:
    """Two ktops for Prometheus, and one for everyone, on the split workload."""

    def __init__(self, ktop, workloads, children, pool):
        self.folder = ktop.home
        self.pids = [workloads.start("split").pid for _ in range(2)]
        self.server = Server(ktop, "-g", "-p", self.pids[0], "--record", "history", "--batch")
        self.dripping = pool.submit(drip, self.server.send("GET / HTTP/1.1\r\nX: "))
        if shutil.which("prometheus"):
            start_prometheus(children, self.folder, [Server(ktop, "-p", pid) for pid in self.pids])

    def query(self, text):
        port = wait_until(lambda: re.search(r'"Listening on" address=127.0.0.1:([1-9]\d*)',
                                            (self.folder / "log").read_text()), "Prometheus")[1]
        reply = fetch(int(port), "/api/v1/query?" + urllib.parse.urlencode({"query": text}))
        return json.loads(reply.body)["data"]["result"] if reply.status == 200 else []


@pytest.fixture(scope="module")
def fleet(binary, public_folder, tmp_path_factory):
    children = Children()
    with ThreadPoolExecutor() as pool:
        try:
            yield Fleet(Ktop(binary, tmp_path_factory.mktemp("fleet"), children),
                        Workloads(public_folder, children), children, pool)
        finally:
            children.end_all()


@pytest.fixture
def server(fleet):
    return fleet.server


def assert_split(weights):
    whole = sum(weights[name] for name in SPLIT)
    assert {name: weights[name] / whole for name in SPLIT} == pytest.approx(SPLIT, abs=0.08)


def function(name):
    return f'ktop_function_cpu_seconds_total{{dso="split",symbol="{name}"}}'


def test_only_reading_requests_for_this_host_are_served(server):
    assert server.get("/nothing").status == 404
    assert server.get("/metrics", "POST").status == 405
    assert server.get("/metrics", body="x").status == 413
    assert server.get("/metrics", headers={"X": "x" * 17000}).status == 431
    for host in "example.test", "localhost.example.test:80", "127.0.0.1.example.test", "80", ":80":
        assert server.get("/metrics", headers={"Host": host}).status == 403
    for host in "localhost", "LOCALHOST:1", "[::1]", "[::1]:80", "127.0.0.2":
        assert server.get("/metrics", headers={"Host": host}).status == 200
    for seconds in "0", "301", "-1", "1.5", "x", "", "9" * 30:
        assert server.get(PROFILE + seconds).status == 400
    with server.send("HEAD /metrics HTTP/1.0\r\n\r\n") as client:
        assert re.fullmatch(rb"HTTP/1.. 200 OK(\r\n.+)+\r\n\r\n", client.makefile("rb").read())


@pytest.mark.parametrize("value", ["65536", "example.test:80", "::1:80", "127.0.0.1", "[::1]", ""])
def test_a_bad_address_is_a_usage_error(ktop, value):
    assert "--listen" in ktop.run("--listen", value, status=2).stderr


def test_a_port_in_use_stops_ktop_before_the_command(ktop, server):
    run = ktop.run("--listen", f":{server.port}", "--", "touch", "ran", status=1)
    assert f"cannot listen on 127.0.0.1:{server.port}: Address already in use" in run.stderr
    assert not (ktop.home / "ran").exists()


def test_the_command_inherits_nothing(ktop):
    run = ktop.run("--listen", "localhost:0", "-o", os.devnull, "--", "ls", "/proc/self/fd")
    assert run.stdout.split() == ["0", "1", "2", "3"]


def own_network():
    needs_program("ip")
    if subprocess.run(["unshare", "-n", "true"]).returncode:
        pytest.skip("needs a network namespace")
    return ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@needs_root
@pytest.mark.parametrize("address, warned", [("0.0.0.0", True), ("[::]", True), ("[::1]", False)])
def test_any_address_but_loopback_draws_a_warning(ktop, address, warned):
    if "[" in address and not os.path.exists("/proc/net/if_inet6"):
        pytest.skip("needs IPv6")
    run = ktop.run("--listen", f"{address}:6060", "--", "true", under=own_network())
    assert f"listening on http://{address}:6060/" in run.stderr
    assert ("no authentication" in run.stderr) == warned


@needs_root
@pytest.mark.parametrize("address, served", [("0.0.0.0", False), ("127.0.0.1", True)])
def test_one_address_gets_16_connections_unless_on_loopback(ktop, address, served):
    script = """if True:
        import select, socket
        def connect(source):
            return socket.create_connection(("127.0.0.1", 6060), source_address=(source, 0))
        def is_served(client):
            try:
                client.sendall(b"GET /metrics HTTP/1.0\\r\\n\\r\\n")
                return b" 200 " in client.recv(100)
            except ConnectionError:
                return False
        while True:
            crowd = [connect("127.0.0.2") for _ in range(16)]
            answers = [is_served(connect(source)) for source in ("127.0.0.2", "127.0.0.3")]
            if not select.select(crowd, [], [], 0)[0]:  # else their time ran out
                break
        print(*answers)"""
    run = ktop.run("--listen", f"{address}:6060", "-o", os.devnull, "--", sys.executable, "-c",
                   script, under=own_network())
    assert run.stdout == f"{served} True\n"


def test_metrics_add_up_and_never_fall(server):
    for name in SPLIT:
        first = server.until_metric(function(name), Decimal("0.001"))
    last = server.until_metric(function("sixty"), first[function("sixty")] + Decimal("0.3"))
    assert_split({name: float(last[function(name)] - first[function(name)]) for name in SPLIT})
    for scrape in first, last:
        for family in "command", "function":
            parts = [value for series, value in scrape.items() if f"_{family}_cpu_" in series]
            assert sum(parts) == scrape["ktop_cpu_seconds_total"]
    assert all(last[series] >= value for series, value in first.items() if "_total" in series)
    assert last["ktop_recorder_failing"] == 0
    assert last['ktop_command_cpu_seconds_total{comm="split"}'] > 0
    assert last["ktop_samples_total"] == sum(
        value for series, value in last.items() if series.startswith("ktop_stacks_total"))
    assert last["ktop_unnamed_samples_total"] < last["ktop_samples_total"] / 2
    assert float(last["ktop_cpu_seconds_total"]) == pytest.approx(
        float(last["ktop_samples_total"]) / 997, rel=0.01)
    server.check_with_promtool()


def test_other_events_are_counted_under_any_name(ktop):
    script = """if True:
        import ctypes, itertools, mmap, time
        for name in itertools.cycle([b"other", b'a"\\\\\\n\\xff']):
            ctypes.CDLL(None).prctl(15, name)
            mmap.mmap(-1, 1 << 18).write(bytes(1 << 18))
            time.sleep(0.01)"""
    server = Server(ktop, "-c", 1, "--", sys.executable, "-c", script, event="page-faults")
    for label in r"\\x6fther", r"a\"\\x5c\\x0a\\xff":
        scrape = server.until_metric(f'ktop_command_events_total{{comm="{label}"}}', 64)
    assert scrape["ktop_events_total"] == scrape["ktop_samples_total"]
    assert "ktop_cpu_seconds_total" not in scrape
    server.check_with_promtool()
    assert b'"stacks":false' in server.get("/").body
    server.run.stop(status=143)


@needs_root
def test_waiting_is_not_served_as_cpu_time(ktop):
    server = Server(ktop, "--off-cpu", "--", "sh", "-c", "while sleep 0.05; do :; done", event=None)
    assert "ktop_cpu_seconds_total" not in server.until_metric("ktop_wait_seconds_total", 0.01)
    served = Pprof(server.get(f"{PROFILE}1").body)
    assert ("off_cpu", "nanoseconds") in served.types
    assert all(re.fullmatch(r"[a-z_]+", name) for name, _ in served.types)
    server.run.stop(status=143)


def test_the_page_is_a_flame_graph_that_may_load_nothing(server):
    page = wait_until(lambda: b'["thirty",' in (page := server.get("/")).body and page, "stacks")
    policy = re.search(r'Content-Security-Policy" content="(.*?)"', page.body.decode())[1]
    assert policy.startswith("default-src 'none';")
    assert page.headers["Content-Security-Policy"] == policy + "; frame-ancestors 'none'"
    assert page.headers["X-Content-Type-Options"] == "nosniff"
    assert b'["main",' in page.body and b'"stacks":true' in page.body


def test_go_tool_pprof_pulls_a_profile(server, home):
    needs_program("go")
    top = subprocess.run(["go", "tool", "pprof", "-top", "-unit=ms", "-symbolize=none",
                          f"http://127.0.0.1:{server.port}{PROFILE}1"], check=True, text=True,
                         stdout=subprocess.PIPE, env={**os.environ, "PPROF_TMPDIR": home}).stdout
    assert "Type: cpu" in top
    assert_split({name: float(re.search(rf"([\d.]+)ms .* {name}$", top, re.M)[1])
                  for name in SPLIT})


def slice_of(profile):
    """Its end on the wall clock and its length, in seconds."""
    said = re.search(rb"#slice.*? length=(\d+) wall=(\d{16})", gzip.decompress(profile))
    return int(said[2]) / 1e6, int(said[1]) / 1e9


def test_pulls_in_a_row_leave_no_gap(server):
    def pull_twice():
        """None if this client was held up, and so did not come straight back."""
        start = time.monotonic()
        first = slice_of(server.get(PROFILE + "1").body)
        server.until_metric("ktop_covered_seconds_total",
                            server.metrics()["ktop_covered_seconds_total"] + Decimal("0.2"))
        if time.monotonic() - start <= 1.4:
            return first, slice_of(server.get(PROFILE + "1").body)

    (first_end, first_length), (end, length) = wait_until(pull_twice, "two pulls in a row")
    assert first_length == length == 1
    assert end - first_end == pytest.approx(1, abs=0.1)


def test_profiles_are_limited_freed_and_answered_at_the_end(ktop, fleet):
    server = Server(ktop, "-p", fleet.pids[0])

    def pull_one_too_many(clients):
        refused = select.select(clients, [], [], PATIENCE)[0][0]
        assert b" 503 " in refused.recv(100)
        refused.close()
        return [client for client in clients if client is not refused]

    for client in pull_one_too_many([server.pull(300) for _ in range(5)]):
        client.close()
    server.metrics()  # by its reply, ktop has seen them leave
    clients = pull_one_too_many([server.pull(300) for _ in range(5)])
    server.until_metric(function("sixty"),
                        server.metrics().get(function("sixty"), 0) + Decimal("0.001"))
    server.run.stop()
    for client in clients:
        with client:
            head, body = client.makefile("rb").read().split(b"\r\n\r\n", 1)
        assert b" 200 " in head and b"sixty" in gzip.decompress(body)


def test_a_crowd_of_silent_clients_holds_up_neither_reports_nor_metrics(server):
    with contextlib.ExitStack() as crowd:
        # Were each given its 5 s, the last would outlast a client's patience.
        for number in range(500):
            crowd.enter_context(server.send("GET / HTTP/1.1\r\n" * (number % 2)))
        assert server.get("/metrics").status == 200
        printed = server.run.stdout.count("sixty")
        server.run.until(lambda: server.run.stdout.count("sixty") > printed + 1, "more reports")


def test_the_screen_tells_the_address_and_serves(terminal, fleet):
    terminal.start("-e", "cpu-clock", "-p", fleet.pids[0], "--listen", 0)
    terminal.until("listening on")
    port = re.search(r"listening on http://127.0.0.1:(\d+)/", terminal.text())[1]
    assert b"ktop_samples_total" in fetch(int(port), "/metrics").body


def test_a_profile_ends_where_stacks_are_turned_on(terminal, fleet):
    terminal.start("-e", "cpu-clock", "-p", fleet.pids[0], "--listen", 0, "-d", 0.2)
    terminal.until("listening on")
    port = int(re.search(r"listening on http://127.0.0.1:(\d+)/", terminal.text())[1])
    with socket.create_connection(("127.0.0.1", port), PATIENCE) as client:
        client.sendall(f"GET {PROFILE}300 HTTP/1.0\r\n\r\n".encode())
        # Any two differ once a slice has been taken.
        first = fetch(port, "/metrics").body.split(b"process_cpu")[0]
        wait_until(lambda: not fetch(port, "/metrics").body.startswith(first), "a slice")
        terminal.press("2")
        before = gzip.decompress(client.makefile("rb").read().split(b"\r\n\r\n", 1)[1])
    after = gzip.decompress(fetch(port, PROFILE + "1").body)
    assert b" flat=1" in before and b" stacks=" not in before
    assert b" flat=1" not in after and b" stacks=" in after


def test_a_client_that_drips_is_dropped(fleet):
    assert fleet.dripping.result()


def test_prometheus_finds_the_hottest_functions_of_two_hosts(fleet):
    needs_program("prometheus")
    grown = "{0} - min_over_time({0}[5m]) > 0.3".format(function("sixty"))
    wait_until(lambda: len(fleet.query(grown)) == 2, "both hosts")
    top = fleet.query(documented("promql"))
    assert_split({row["metric"]["symbol"]: float(row["value"][1]) for row in top})
