"""Sort keys, limits and filters choose rows. Shares stay shares of the whole."""

import pytest
from pytest import approx

from harness import needs_sampling, needs_whole_system, parse_json

pytestmark = needs_sampling


@pytest.fixture
def report_of(ktop, workloads):
    def run(name, *args, flags):
        report, = parse_json(ktop.report("--format=json", "-d", 60, *flags, "--",
                                         workloads.build(name), *args))
        return report

    return run


def column(report, key):
    return [row[key] for row in report["rows"]]


@pytest.mark.parametrize("keys", ["comm", "symbol", "dso,comm", "pid,tid,cpu"])
def test_sort_keys_make_the_rows(report_of, keys):
    report = report_of("split", 100, flags=["--sort", keys, "-E", 0])
    keys = keys.split(",")
    assert report["rows"][0].keys() == {"self", "samples", "period", "cpu_seconds", *keys}
    assert len({tuple(row[key] for key in keys) for row in report["rows"]}) == len(report["rows"])
    assert sum(column(report, "period")) == report["period"]


@pytest.mark.parametrize("flags, expected", [
    (["-E", 2], {"sixty": 60, "thirty": 30}),
    (["--symbols", "thirty,ten"], {"thirty": 30, "ten": 10}),
    (["--percent-limit", 20], {"sixty": 60, "thirty": 30}),
    (["-f", 270], {"sixty": 60}),
], ids=["-E", "--symbols", "--percent-limit", "-f"])
def test_fewer_rows_keep_their_shares(report_of, flags, expected):
    report = report_of("split", 600, flags=["-e", "cpu-clock", *flags])
    assert column(report, "symbol") == list(expected)
    assert column(report, "self") == approx(list(expected.values()), abs=6)


def test_comms(report_of):
    report = report_of("rename", "chosen", flags=["--comms", "chosen,absent", "--sort", "comm"])
    assert column(report, "comm") == ["chosen"]
    assert column(report, "self") == approx([50], abs=10)


@needs_whole_system
@pytest.mark.parametrize("flags, in_kernel", [
    (["-K"], False),
    (["-U"], True),
    (["--dsos", "zeroes"], False),
    (["--dsos", "[kernel]"], True),
], ids=["-K", "-U", "--dsos program", "--dsos kernel"])
def test_kernel_or_user(report_of, flags, in_kernel):
    report = report_of("zeroes", 400, flags=[*flags, "--sort", "dso"])
    assert {dso == "[kernel]" for dso in column(report, "dso")} == {in_kernel}
    assert sum(column(report, "self")) == approx(50, abs=10)


def test_twenty_rows_by_default(ktop, workloads):
    many_processes = ("--sort", "pid", "-d", 60, "sh", "-c",
                      f"for i in $(seq 25); do {workloads.build('chain')} 10; done")
    report, = parse_json(ktop.report("--format=json", *many_processes))
    assert len(report["rows"]) == 20
    assert len(ktop.profile(*many_processes).rows()) >= 25
