# `make demo` shows ktop on a made-up web shop; `make screenshots` redraws docs/screenshots from it.

.PHONY: demo screenshots

demo: ktop build/demo/shop
	./ktop -g $(ARGS) -- build/demo/shop

screenshots: ktop
	$(PYTHON) -B tests/demo/screenshots.py ./ktop docs/screenshots

build/demo/%: tests/workloads/%.c tests/workloads/workload.h | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) -O2 -g -Wall -Wextra -D_GNU_SOURCE -pthread -fno-optimize-sibling-calls -o $@ $<
