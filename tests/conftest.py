"""The order of the tests, and one last line that counts them all alike.

A test that judges a time or a share needs the machine to itself. So the tests that judge neither
come first, and clang-tidy runs beside them. test_lint.py waits for it, and then come the rest.
"""

import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent

# The tests in these files hold under any load, unless they are marked "statistical".
ANY_LOAD = """
    unit/test_programs.py
    e2e/annotate/test_annotate_screen.py e2e/annotate/test_machine_code.py
    e2e/names/test_ada_names.py e2e/names/test_split_dwarf.py
    e2e/page/test_page_views.py
    e2e/recording/test_input_files.py e2e/recording/test_input_folders.py
    e2e/recording/test_input_overlap.py e2e/recording/test_recorded_filters.py
    e2e/recording/test_recorder.py e2e/recording/test_recording_v1.py
    e2e/recording/test_input_foreign.py e2e/recording/test_retention.py
    e2e/recording/test_perf_data_forms.py
    e2e/reports/test_omitted_rows.py e2e/reports/test_output*.py
    e2e/reports/test_page_profile.py
    e2e/sampling/test_branches.py e2e/sampling/test_command.py
    e2e/screen/test_on_demand.py e2e/screen/test_terminal.py
    e2e/servers/test_listen_users.py
    e2e/setup/*.py
    e2e/tracing/test_probes.py
    e2e/untrusted/*.py
""".split()


def pytest_configure():
    # Under nohup the programs of the tests would inherit an ignored SIGHUP.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    files = [list(HERE.glob(pattern)) for pattern in ANY_LOAD]
    assert all(files), "ANY_LOAD names a file that is gone"
    any_load = set().union(*files)

    def turn(item):
        if item.path.name == "test_lint.py":
            return 1
        return 0 if item.path in any_load and not item.get_closest_marker("statistical") else 2

    items.sort(key=turn)


@pytest.fixture(scope="session", autouse=True)
def clang_tidy(request):
    """`make tidy` and its output. It starts with the first test, if test_lint.py is to run."""
    if not any(item.path.name == "test_lint.py" for item in request.session.items):
        yield None
        return
    command = ["nice", "-n", "19", "make", "-sk", f"-j{len(os.sched_getaffinity(0))}", "tidy"]
    with tempfile.TemporaryFile("w+", errors="replace") as log, subprocess.Popen(
            command, cwd=HERE.parent, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
            preexec_fn=os.setpgrp) as make:
        yield make, log
        if make.poll() is None:
            os.killpg(make.pid, signal.SIGTERM)


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None:
        return

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)

    reporter.write_line(f"{count('passed')} passed, {count('failed', 'error')} failed")
