# Tests in a QEMU guest. `make test` has the quick ones; this adds the slow ones, and their downloads.

.PHONY: test-vm

test-vm: | $(AFTER_DEPS)
	$(MAKE) $(JOBS) build/test/ktop BUILD=build/test WERROR=-Werror
	KTOP_TEST_VMLINUX=1 $(PYTHON) -m pytest tests/vm $(TESTS)
