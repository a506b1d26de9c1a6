# `make test-static` runs the static file in a Debian 11 root and in one that has only busybox.

.PHONY: test-static

test-static: static
	KTOP=build/static/ktop KTOP_TEST_STATIC=1 $(PYTHON) -m pytest tests/e2e/static $(TESTS)
