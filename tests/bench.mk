# `make bench` measures ktop beside its peers; PARTS='redis files' runs only those.

.PHONY: bench

bench: ktop $(BUILD)/tests/bench/engine $(BUILD)/tests/bench/days
	PYTHONPATH=tests/e2e $(PYTHON) -B tests/bench/bench.py ./ktop $(BUILD)/tests/bench/engine $(PARTS)

$(BUILD)/tests/bench/engine: $(BUILD)/tests/bench/engine.o $(BUILD)/tests/unit/support/playback.o \
		$(BUILD)/libktop.a
	$(link)

$(BUILD)/tests/bench/days: $(BUILD)/tests/bench/days.o $(BUILD)/libktop.a
	$(link)

programs: $(BUILD)/tests/bench/engine $(BUILD)/tests/bench/days

-include $(BUILD)/tests/bench/engine.d $(BUILD)/tests/bench/days.d
