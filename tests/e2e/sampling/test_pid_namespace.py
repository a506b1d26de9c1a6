"""Inside a pid namespace, pid 0 is every outsider."""

from harness import needs_whole_system

pytestmark = needs_whole_system


def test_outsiders_are_counted_and_borrow_no_name(ktop, workloads):
    """At fixed addresses, the insider's mappings would fit the outsider's code."""
    inside, outside = (workloads.build("spinner", ("-no-pie", f"-DWORK={name}"))
                       for name in ("inner", "outer"))
    workloads.start(outside)
    workloads.start("zeroes")
    profile = ktop.profile("-a", "-e", "cpu-clock", "-s", "comm,dso,symbol", "--", inside, 500,
                           under=("unshare", "--pid", "--fork", "--kill-child", "--mount-proc"))
    assert profile.values("comm", symbol="inner") == {"spinner"}
    assert profile.samples(comm="[outside]", dso="[kernel]")
    assert profile.samples(comm="[outside]", dso="[unknown]")
    assert not profile.samples(comm="[outside]", dso="spinner")
    assert not profile.values("comm") & {"swapper", "zeroes"}
