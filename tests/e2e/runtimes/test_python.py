"""CPython's functions, files and lines, in processes that were started without ktop."""

import http.client
import re
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import ROOT, needs_program, needs_whole_system
from harness.interpreters import as_stacks, assert_paths, interpreters, record_script

pytestmark = needs_whole_system

SOURCES = ROOT / "tests/workloads/python"
SCENES = SOURCES / "scenes.py"

# Who calls each function of scenes.py, with all other frames left out. None starts a stack.
CALLERS = {
    "main": {None},
    "spin": {"__init__", "𠮷", "sort_key", "compare", "inner_generator", "fetch", "crowd",
             "in_child", "descend", "subinterpreter"},
    "total": {"names"}, "größe": {"names"}, "合計": {"größe"}, "𠮷": {"合計"}, "__init__": {"names"},
    "sort_key": {"callbacks"}, "compare": {"callbacks"},
    "resume": {"generators"}, "throw": {"generators"},
    "outer_generator": {"generators", "resume", "throw"},
    "inner_generator": {"generators", "outer_generator", "throw"},  # 3.8 throws past the outer
    "serve": {"coroutines"}, "handle": {"coroutines", "serve"}, "fetch": {"handle"},
    "left": {None}, "spin_left": {"left"}, "right": {None}, "spin_right": {"right"},
    "in_child": {"forks"}, "descend": {"descend", "deep"},
    **{scene: {"main"} for scene in """names callbacks extensions generators coroutines threads
                                       crowd fresh_code forks deep subinterpreter""".split()},
}


@pytest.fixture(params=interpreters("python"))
def python(request):
    return request.param.path


def version_of(python):
    said = subprocess.run([python, "-V"], check=True, capture_output=True, text=True).stdout
    return tuple(map(int, re.findall(r"\d+", said)[:2]))


def record(ktop, pid, *flags, **options):
    """The samples. Their frames come innermost first."""
    return record_script(ktop, "python", "-p", pid, "-g", *flags, **options)


def play(workloads, python, *scenes):
    return workloads.start(python, "-BWignore", SCENES, *scenes).pid


def count(samples):
    return sum(sample.values["samples"] for sample in samples)


def is_marked(sample):
    return "stack" in sample.labels


def own_names(sample):
    """Of the functions of scenes.py, without their class, outermost first."""
    names = [frame.name.split(".")[-1] for frame in sample.frames if frame.file == str(SCENES)]
    return [name for name in reversed(names) if name in CALLERS]


def with_leaf(samples, name):
    found = [sample for sample in samples if own_names(sample)[-1:] == [name]]
    assert found, f"no sample in {name}"
    return found


def assert_callers(samples):
    """A child may end before its outer frames are read, which are then [unknown]."""
    for sample in samples:
        names = own_names(sample)
        calls = list(zip([None, *names], names))[is_marked(sample) or "[unknown]" in sample.names:]
        assert all(caller in CALLERS[callee] for caller, callee in calls), sample.names


def assert_line(samples, name):
    """Most of the function's time is on its marked line, and the rest on the line before."""
    line, = [number for number, text in enumerate(SCENES.read_text().splitlines(), 1)
             if f"# hot in {name} " in text]
    lines = [next(frame.line for frame in sample.frames if frame.file == str(SCENES))
             for sample in with_leaf(samples, name) for _ in range(count([sample]))]
    assert set(lines) <= {line - 1, line} and lines.count(line) > 0.9 * len(lines), lines


def assert_between(samples, inner, native, outer):
    """In each unmarked stack with `inner`, a frame that matches `native` lies on the way to it."""
    whole = [sample.names for sample in samples if inner in sample.names and not is_marked(sample)]
    assert whole, f"no whole stack with {inner}"
    for names in whole:
        between = names[names.index(inner) + 1:names.index(outer)]
        assert any(re.search(native, name) for name in between), names


@pytest.mark.parametrize("method, spins", [("dwarf", 500), ("fp", 5)])
def test_paths_that_change_every_few_microseconds(ktop, workloads, python, method, spins):
    paths = workloads.start(python, SOURCES / "paths.py", "8", str(spins))
    assert_paths(as_stacks(record(ktop, paths.pid, "--call-graph", method)), "main", 0.999)


def test_stacks_through_generators_coroutines_and_c(ktop, workloads, python):
    pid = play(workloads, python, *"names callbacks extensions generators coroutines deep".split())
    samples = record(ktop, pid, "--call-graph=dwarf,32768", count=3000)
    assert_callers(samples)
    assert all("main" in sample.names for sample in samples if not is_marked(sample))
    assert_line(samples, "total")
    leaves = with_leaf(samples, "spin")
    assert {own_names(sample)[-2] for sample in leaves} >= {
        "__init__", "𠮷", "sort_key", "compare", "inner_generator", "fetch", "descend"}
    assert {own_names(sample).count("descend") for sample in leaves} == {0, 151}
    assert {own_names(sample).count("__init__") for sample in leaves} == {0, 1}
    assert_between(samples, "compare", "qsort", "callbacks")
    assert_between(samples, "deflate", "", "extensions")
    qualified = "Cart.total" if version_of(python) >= (3, 11) else "total"
    assert any(sample.names[0] == qualified for sample in samples)


def test_threads_that_come_and_go_and_forks(ktop, workloads, python):
    samples = record(ktop, play(workloads, python, "threads", "crowd", "threads", "forks"))
    assert_callers(samples)
    for name in "spin_left", "spin_right":
        assert_line(samples, name)
    assert {own_names(sample)[-2] for sample in with_leaf(samples, "spin")} == {"crowd", "in_child"}


def test_code_that_is_freed_at_once_has_its_own_name(ktop, workloads, python):
    samples = record(ktop, play(workloads, python, "fresh_code"))
    made = [sample for sample in samples if any(name.startswith("made_") for name in sample.names)]
    assert count(made) > 0.25 * count(samples)
    for sample in made:
        frame, caller = [frame for frame in sample.frames if re.match("made_|caller_", frame.name)]
        number = int(caller.name.removeprefix("caller_"))
        assert frame.name == f"made_{number}"
        assert frame.file in ("", f"file_{number}") and frame.line in (0, 1, number + 2), frame


def test_a_subinterpreter_runs_beneath_its_caller(ktop, workloads, python):
    samples = record(ktop, play(workloads, python, "subinterpreter"), count=300)
    assert_callers(samples)
    inside = [sample for sample in samples if "in_subinterpreter" in sample.names]
    assert bool(inside) == (version_of(python) >= (3, 11))  # older ones hide who runs it
    assert all(own_names(sample) == ["main", "subinterpreter"] for sample in inside)
    assert not any("in_subinterpreter" in sample.names for sample in with_leaf(samples, "spin"))


def test_a_subinterpreter_in_another_thread_is_shown_or_marked(ktop, workloads, python):
    samples = record(ktop, play(workloads, python, "lent_subinterpreter"), count=300)
    lent = [sample for sample in samples if "borrower" in sample.names]
    told = [sample for sample in lent if "in_subinterpreter" in sample.names or is_marked(sample)]
    assert count(told) > 0.9 * count(lent)  # the rest enters and leaves it


def test_a_stack_beyond_the_limit_is_marked(ktop, workloads, python):
    samples = record(ktop, play(workloads, python, "too_deep"), count=300)
    for sample in with_leaf(samples, "spin"):
        assert is_marked(sample) and own_names(sample).count("descend") > 100, sample


def test_a_program_that_embeds_libpython(ktop, workloads, python):
    ask = "import sysconfig as s; print(*s.get_config_vars('LIBDIR', 'LDVERSION'))"
    folder, version = subprocess.check_output([python, "-c", ask], text=True).split()
    library = Path(folder, f"libpython{version}.so")
    if not library.exists():
        pytest.skip(f"needs {library}")
    program = workloads.build("embedded_python", (library, f"-Wl,-rpath,{folder}"))
    paths = workloads.start(program, SOURCES / "paths.py",
                            under=("env", f"PYTHONHOME={python.parents[1]}"))
    profile = ktop.sample("-p", paths.pid, count=500, where={"dso": "[python]"})
    assert profile.values("symbol", dso="[python]") >= {f"p{path}_7" for path in range(8)}


def test_the_workers_of_gunicorn_under_load(ktop, children, cgroup):
    needs_program("gunicorn")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        children.start(["sh", "-c", f'echo $$ >{cgroup}/cgroup.procs && exec "$@"', "-",
                        "/usr/bin/python3", "-Bm", "gunicorn", "--workers=2", "--threads=2",
                        f"--bind=fd://{listener.fileno()}", f"--chdir={SOURCES}", "shop:app"],
                       pass_fds=[listener.fileno()], stderr=subprocess.DEVNULL)
        port = listener.getsockname()[1]

    def request():
        client = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        client.request("GET", "/")
        assert client.getresponse().status == 200
        client.close()

    def load():
        while not done.is_set():
            request()

    done = threading.Event()
    request()
    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(load) for _ in range(2)]
        try:
            samples = record_script(ktop, "python", "-G", cgroup.name, "-g")
        finally:
            done.set()
    assert not any(client.exception() for client in clients)
    hot = [sample for sample in samples if "Cart.total" in sample.names]
    assert count(hot) > 0.3 * count(samples)
    way = ["Cart.total", "checkout", "Flask.wsgi_app", "ThreadWorker.handle", "Thread._bootstrap"]
    for sample in hot:
        assert [name for name in sample.names if name in way] == way, sample.names
