"""`ktop --why` on a whole machine, and with the quotas of cgroup v2."""

import os

import pytest

from test_guest import new_guest
from test_machines import OWN_TIME

pytestmark = pytest.mark.skipif(not os.environ.get("KTOP_TEST_VMLINUX"),
                                reason="boots another guest, which is slow: run `make test-vm`")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    guest = new_guest(tmp_path_factory)
    guest.add_workload("incident", "-fno-optimize-sibling-calls")
    return guest.run("incidents.sh", megabytes=1024, qemu_options=OWN_TIME)


@pytest.mark.parametrize("kind, expected", [
    ("lock", {"comm": "orders", "symbol": "reserve_stock"}),
    ("memory", {"comm": "sessions"}),
    ("quota", {"comm": "api", "cgroup": "/api.service", "symbol": "parse_json"}),
])
def test_the_cause_comes_first(results, kind, expected):
    report, = results.reports(kind)
    assert report["findings"]
    assert {"kind": kind, **expected}.items() <= report["findings"][0].items(), report


def test_an_idle_machine_has_no_finding(results):
    report, = results.reports("idle")
    assert report["findings"] == []
