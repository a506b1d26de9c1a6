# `make test-runtimes` runs the interpreters' tests on each version that conda-forge has.
# micromamba installs them into KTOP_RUNTIMES, where they stay for the next run.

KTOP_RUNTIMES ?= build/runtimes

.PHONY: test-runtimes

test-runtimes: | $(AFTER_DEPS)
	$(MAKE) $(JOBS) build/test/ktop BUILD=build/test WERROR=-Werror
	KTOP_RUNTIMES='$(KTOP_RUNTIMES)' $(PYTHON) -m pytest tests/e2e/runtimes $(TESTS)
