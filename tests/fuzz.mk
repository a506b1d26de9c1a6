# `make fuzz` runs libFuzzer on each parser, under ASan and UBSan. A crash, a leak, a warning from
# GLib, 20 s on one input or 2 GB of memory fails it. libdw, the demangler and the disassemblers have
# no target.
#
# A target's log, corpus and findings stay in build/fuzz/runs/TARGET, and the next run goes on from
# there. KTOP_RUNTIMES, an absolute path, adds the versions of `make test-runtimes` to Debian's
# interpreters. To repeat a finding:
#
#   FUZZ_FOLDER=$(mktemp -d) build/fuzz/tests/fuzz/pprof build/fuzz/runs/pprof/crash-*

FUZZ_SECONDS ?= 300
FUZZ_TARGETS ?= $(sort $(basename $(notdir $(wildcard tests/fuzz/*.c))))
FUZZ_JOBS ?= $(shell nproc)
FUZZ_CC ?= clang

FUZZ_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/fuzz/*.c tests/fuzz/support/*.c))
FUZZ_PROGRAMS := $(FUZZ_TARGETS:%=$(BUILD)/tests/fuzz/%)
FUZZ_BLOCKED := worker_pool_submit worker_pool_submit_large session_names_pending session_wait_for_names \
	config_files_read getpwnam

.PHONY: fuzz fuzz-programs

fuzz: | $(AFTER_DEPS)
	$(MAKE) $(JOBS) fuzz-programs BUILD=build/fuzz CC='$(FUZZ_CC)' \
		CFLAGS='-O1 -g1' \
		SANITIZE='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'
	$(PYTHON) -B tests/fuzz/run.py build/fuzz $(FUZZ_SECONDS) $(FUZZ_JOBS) $(FUZZ_TARGETS)

fuzz-programs: $(FUZZ_PROGRAMS)

$(FUZZ_PROGRAMS): %: %.o $(filter $(BUILD)/tests/fuzz/support/%,$(FUZZ_OBJECTS)) \
		$(BUILD)/tests/unit/support/saved_walk.o $(BUILD)/libktop.a
	$(link) -fsanitize=fuzzer $(FUZZ_BLOCKED:%=-Wl,--wrap=%)

# `make test` only compiles the targets, so that they keep up with the code.
programs: $(if $(SANITIZE),,$(FUZZ_OBJECTS))

-include $(FUZZ_OBJECTS:.o=.d)
