"""The order of the tests, and one last line that counts unit programs and the rest alike."""


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None:
        return

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)

    reporter.write_line(f"{count('passed')} passed, {count('failed', 'error')} failed")


def pytest_collection_modifyitems(items):
    """A test that needs an idle CPU comes first, before clang-tidy starts."""
    items.sort(key=lambda item: item.name != "test_idle_is_left_out_unless_asked_for")
