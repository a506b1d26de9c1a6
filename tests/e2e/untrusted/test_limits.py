"""Inputs just past their limits, under a cap on memory and CPU time."""

import gzip
import os
import struct
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from harness import needs_sampling
from harness.binaries import spinner, split
from harness.pprof import message
from harness.elf_patching import capped
from harness.fake_perf_data import IP, TID, TIME, words

MEGABYTE = 1 << 20
ATTR = struct.pack("IIQQQ", 0, 128, 0, 1000, IP | TID | TIME).ljust(128, b"\0")
SAMPLE = struct.pack("IHHQIIQ", 9, 2, 32, 0x1000, 1, 1, 10**9)
BUILD_IDS = 1 << 2
TYPE = (1, message((1, 1), (2, 1)))
STRINGS = ((6, ""), (6, "count"))


def perf_file(events=1, attrs_size=None, ids_size=0, build_ids_size=0):
    attrs = (ATTR + words(MEGABYTE, ids_size)) * events
    header = b"PERFILE2" + words(104, 144, 104, attrs_size or len(attrs), 104 + len(attrs),
                                 len(SAMPLE), 0, 0, BUILD_IDS, 0, 0, 0)
    return header + attrs + SAMPLE + words(MEGABYTE, build_ids_size)


def perf_pipe(events=1, tracing_size=0):
    return (b"PERFILE2" + words(16) + (struct.pack("IHH", 64, 0, 136) + ATTR) * events +
            struct.pack("IHHII", 66, 0, 16, tracing_size, 0))


def repeated(content, times):
    return gzip.compress(content, 1) * times


def flood(field, millions):
    empty = message((field, b""))
    return repeated(message(TYPE, *STRINGS), 1) + repeated(empty * MEGABYTE, millions)


PERF_DATA = {
    "events": (perf_file(events=4097), "more than 4096 events"),
    "piped events": (perf_pipe(events=4097) + SAMPLE, "more than 4096 events"),
    "attributes": (perf_file(attrs_size=257 * MEGABYTE), "header is over 256 MB"),
    "ids": (perf_file(ids_size=257 * MEGABYTE), "header is over 256 MB"),
    "build ids": (perf_file(build_ids_size=257 * MEGABYTE), "header is over 256 MB"),
    "tracing data": (perf_pipe(tracing_size=65 * MEGABYTE), "tracing data is over 64 MB"),
}

PROFILES = {
    "over 4096 events": lambda: message(*[TYPE] * 4097, *STRINGS),
    "over 1024 inlined functions": lambda: message(
        TYPE, (4, message((1, 1), *[(4, message((1, 1)))] * 1025)), (5, message((1, 1))), *STRINGS),
    "over 16777216 strings": lambda: flood(6, 17),
    "over 16777216 functions": lambda: flood(5, 17),
    "over 4194304 distinct frames": lambda: flood(4, 5),
    "over 4194304 mappings": lambda: flood(3, 5),
    "has over 4194304 samples": lambda: flood(2, 30),
    "over 4194304 samples": lambda: repeated(b"a 1\n" * MEGABYTE, 5),
}


def refusal(ktop, path):
    run = ktop.run("--input", path, under=capped(ktop, 1500), status=1)
    assert not run.stdout
    return run.stderr


@pytest.mark.parametrize("part", PERF_DATA)
def test_perf_data(ktop, home, part):
    content, cause = PERF_DATA[part]
    (home / "input").write_bytes(content)
    os.truncate(home / "input", 1 << 30)
    assert cause in refusal(ktop, home / "input")


def test_a_section_that_the_file_cannot_hold_is_only_missing(ktop, home):
    (home / "input").write_bytes(perf_file(build_ids_size=1 << 40))
    assert ktop.profile("--input", home / "input", under=capped(ktop)).samples() == 1


@pytest.mark.parametrize("cause", PROFILES)
def test_profiles(ktop, home, cause):
    (home / "input").write_bytes(PROFILES[cause]())
    assert cause in refusal(ktop, home / "input")


def test_an_endless_input(ktop):
    assert "over 256 MB" in refusal(ktop, "/dev/zero")


def test_a_config_file(ktop, home):
    (home / "input").write_bytes(perf_file())
    ktop.config.write_text("#" * (MEGABYTE - 1) + "\n")
    ktop.run("--input", home / "input", under=capped(ktop))
    os.truncate(ktop.config, MEGABYTE + 1)
    run = ktop.run("--config", ktop.config, under=capped(ktop), status=2)
    assert "over 1 MB" in run.stderr


class Flood(BaseHTTPRequestHandler):
    """Sends zeros until the client hangs up, or the disk has had enough."""

    def do_GET(self):
        self.send_response(200)
        if self.server.claim:
            self.send_header("Content-Length", self.server.claim)
        self.end_headers()
        try:
            for _ in range(200):
                self.wfile.write(bytes(MEGABYTE))
            self.server.endings.append("taken whole")
        except OSError:
            self.server.endings.append("cut off")

    def log_message(self, *_):
        pass


@needs_sampling
@pytest.mark.parametrize("claim, limit", [(5 << 30, None), (None, MEGABYTE)],
                         ids=["with a size", "without one"])
def test_a_download(ktop, workloads, home, claim, limit):
    task = workloads.start(split(spinner(workloads, "alpha"), home / "spinner", home / "unused"))
    with HTTPServer(("127.0.0.1", 0), Flood) as server:
        server.claim, server.endings = claim, []
        threading.Thread(target=server.handle_request, daemon=True).start()
        run = ktop.watch("-p", task.pid, f"--debuginfod=http://127.0.0.1:{server.server_port}",
                         env={"DEBUGINFOD_MAXSIZE": limit}, under=capped(ktop))
        task.go()
        run.until(lambda: server.endings, "the download to end").until_samples(1, dso="spinner")
    run.stop()
    assert server.endings == ["cut off"]
