# Tests in a QEMU guest. `make test` has the quick ones; this adds the slow ones, and their downloads.

.PHONY: test-vm test-in-guest

test-vm: | $(AFTER_DEPS)
	$(MAKE) $(JOBS) build/test/ktop BUILD=build/test WERROR=-Werror
	KTOP_TEST_VMLINUX=1 $(PYTHON) -m pytest tests/vm $(TESTS)

# The end-to-end tests of probes and BPF on a stock kernel, to see whether it logs a warning.
IN_GUEST ?= tests/e2e/tracing $(patsubst %,tests/e2e/runtimes/test_%.py,driver python php ruby perl script_events)

test-in-guest: | $(AFTER_DEPS)
	$(MAKE) $(JOBS) build/test/ktop BUILD=build/test WERROR=-Werror
	$(PYTHON) -B tests/vm/run_in_guest.py env KTOP_TEST_PATIENCE=300 $(PYTHON) -m pytest $(IN_GUEST) $(TESTS)
