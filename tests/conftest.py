"""The order of the tests, and a last line that counts them all alike."""

import signal

# These take longest, so they start first.
SLOWEST = ("test_lint.py", "test_guest.py", "test_programs.py")


def pytest_configure(config):
    # Under nohup the programs of the tests would inherit an ignored SIGHUP.
    if not hasattr(config, "workerinput"):
        signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in SLOWEST)


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None:
        return

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)

    reporter.write_line(f"{count('passed')} passed, {count('failed', 'error')} failed")
