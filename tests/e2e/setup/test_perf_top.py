"""What users bring from perf top either works or gets a message that says what to use."""

import pytest

from harness import needs_sampling
from test_config import Home

WORKING = [
    "-a -C 0 -c 9 -d 2 -e r1a8 -E 5 -f 5 -i -k x -m 128 -K -z -n -M intel -g -b -H --stdio",
    "--all-cpus --cpu=0 --freq=max --delay=2 --event=cycles --entries=5 --count-filter=5 --zero",
    "--no-inherit --ignore-vmlinux --kallsyms=x --mmap-pages=1M --hide_user_symbols --force",
    "-p 1 -t 1 -U -j any_ret,u,k --sym-annotate=f --source --no-source --asm-raw --hierarchy",
    "-u root --show-nr-samples --show-total-period --dsos=a --comms=b --symbols=c",
    "-G x --children --no-children --max-stack 9 --ignore-callees=^f --percent-limit 1",
    "-g --fields=overhead,overhead_children,sample,period,pid,comm,dso,sym,srcline,cpu",
    "--call-graph dwarf,8192,fractal,5,10,callee,function,count",
    "--all-cgroups --demangle-kernel --no-bpf-event --num-thread-synthesize 2 --objdump x "
    "--addr2line=x --proc-map-timeout 500 --percentage absolute",
]

REFUSED = {
    "--branch-history": "use -b", "-w 9": "--format=tsv", "-D": "nm", "--group": "Tab",
    "--group-sort-idx 1": "Tab", "--inherit": "-i leaves", "--namespaces": "--sort container",
    "--overwrite": "raise -m", "--percentage relative": "with -p", "--percentage": "needs a value",
    "--prefix x": "--symfs", "--prefix-strip=1": "--symfs", "--raw-trace": "--sort",
    "-r 1": "chrt", "--show-on-off-events": "--since", "--switch-on=x": "--since",
    "--switch-off x": "--since", "--stitch-lbr": "dwarf", "--no-call-graph": "leave it out",
    "-g graph,0.5": "--call-graph=graph,0.5", "--call-graph fp,127": "--max-stack",
    "--symbols file://x": "paste", "-s overhead": "the keys", "-s sample": "-n",
    "-s period": "--show-total-period", "-s parent": "--ignore-callees",
    "-s weight": "local_weight", "-s local_weight": "needs --mem", "-s abort": "-j abort_tx",
    "-s in_tx": "-j in_tx", "-s transaction": "-j in_tx", "-s socket": "--sort cpu",
    "-s symbol_from": "needs -b", "-s trace": "tracepoint", "--fields parent": "callers",
}

UNUSED_KEYS = [  # a value that ktop follows anyway, one that it does not, and the advice
    ("hist", "percentage", "absolute", "relative", "with -p"),
    ("annotate", "demangle", "yes", "no", "[ktop]"),
    ("annotate", "demangle_kernel", "true", "false", "[ktop]"),
    ("buildid", "dir", "/dev/null", "/var/cache", "--symfs"),
    ("call-graph", "sort-key", "function", "address", "--sort srcline"),
    ("tui", "top", "on", "off", "--batch"),
    ("ui", "show-headers", "1", "0", "--format=tsv"),
]

ABSENT_KEYS = [("E", "call tree"), ("F", "all samples"), ("L", "--percent-limit"),
               ("m", "no menu"), ("r", "P saves"), ("S", "with -C"), ("V", "Press n")]


@pytest.fixture
def user(tmp_path):
    return Home(tmp_path)


def test_flags_work_or_advise(user):
    for flags in WORKING:
        assert user.show(*flags.split()), flags
    for flags, advice in REFUSED.items():
        assert advice in user.refusal(*flags.split()).split("; ", 1)[-1], flags
    assert "ignoring 'branch'; -b" in user.run("--show-config", "--call-graph=branch").stderr
    assert user.run("--show-config", "--call-graph=fp,address").stderr.count("--sort srcline") == 1


def test_config_keys_that_change_nothing_say_so(user):
    for section, key, agreeing, other, advice in UNUSED_KEYS:
        user.write(f"[{section}]\n{key} = {agreeing}\n")
        assert user.show("-v")
        user.write(f"[{section}]\n{key} = {other}\n")
        assert advice in user.run("--show-config", "-v").stderr
        assert bool(user.run("--show-config").stderr) == (section == "hist")


def test_a_pasted_listing_of_perf_config(user):
    user.write("top.children=false\n")
    assert ":1: write [top] on a line of its own" in user.refusal()


@pytest.mark.parametrize("keys, columns", [
    ("overhead,sym", ["symbol"]),
    ("+pid", ["comm", "dso", "symbol", "pid"]),
])
def test_sort_keys_as_perf_spells_them(user, keys, columns):
    stacks = user.write("app;main 1\n", "stacks.folded")
    header = user.run("--input", stacks, "--format=tsv", "-s", keys).stdout.splitlines()[0]
    assert [name for name in header.split() if name in ("comm", "dso", "symbol", "pid",
                                                        "overhead")] == columns


def test_the_kernel_by_perf_s_name(user):
    stacks = user.write("app;in_user 1\napp;in_kernel_[k] 1\n", "stacks.folded")
    report = user.run("--input", stacks, "--dsos", "[kernel.kallsyms]").stdout
    assert "in_kernel" in report and "in_user" not in report


@needs_sampling
def test_keys_work_or_advise(terminal, watch):
    watch()
    for key, advice in ABSENT_KEYS:
        terminal.press(key)
        terminal.until(advice)
    terminal.press("F1")
    terminal.until("To begin with")
    terminal.press("Q")
    terminal.until_exit(0)
