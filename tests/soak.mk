# `make soak` leaves ktop running on churning workloads, and fails unless it stays level.

MINUTES ?= 30

.PHONY: soak

soak: ktop
	$(PYTHON) -B tests/soak/soak.py ./ktop $(MINUTES)
