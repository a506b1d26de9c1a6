"""Ends every run with one line that counts unit programs and end-to-end tests alike."""


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None:
        return

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)

    reporter.write_line(f"{count('passed')} passed, {count('failed', 'error')} failed")
