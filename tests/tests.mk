# Tests and lint. Included by the Makefile.

UNIT_SOURCES := $(call for_this_arch,$(sort $(shell find tests/unit -name 'test_*.c')))
UNIT_PROGRAMS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(call for_this_arch,$(wildcard tests/unit/support/*.c)))

C_FILES := main.c $(sort $(shell find $(FOLDERS) scripts tests -name '*.[ch]' -o -name '*.cc'))
TIDY_STAMPS := $(patsubst %.c,build/tidy/%.ok,$(call for_this_arch,$(filter %.c,$(C_FILES))))
SHELL_SCRIPTS := .ci/run $(shell grep -rlE '^.!/bin/|^. shellcheck shell=' scripts tests)
JOBS := -j$(shell nproc)

# How far the analyzer follows each function. Its own default, 225000, takes four times as long.
TIDY_NODES ?= 30000

.PHONY: test test-unit test-programs programs unit-programs run-units lint style tidy format
.SECONDARY: $(UNIT_PROGRAMS:=.o) $(UNIT_SUPPORT)

# pytest also runs clang-tidy, beside other tests.
test: style test-programs
	$(PYTHON) -B tests/run_suite.py $(TESTS)

# The cmocka programs alone, side by side and without sanitizers. Only a failure prints its log.
test-unit: | $(AFTER_DEPS)
	@$(MAKE) -s $(JOBS) unit-programs BUILD=build/test WERROR=-Werror
	@$(MAKE) -s -k $(JOBS) run-units BUILD=build/test WERROR=-Werror

run-units: $(UNIT_PROGRAMS:=.run)
	@echo $(words $^) passed, 0 failed

$(UNIT_PROGRAMS:=.run): %.run: %
	@$< > $<.log 2>&1 || { cat $<.log; false; }

test-programs: | $(AFTER_DEPS)
	$(MAKE) $(JOBS) programs BUILD=build/test WERROR=-Werror
	$(MAKE) $(JOBS) programs $(WITH_ASAN)

programs: $(BUILD)/ktop unit-programs

unit-programs: $(UNIT_PROGRAMS)

$(filter-out %/test_arm64_code,$(UNIT_PROGRAMS)): %: %.o $(BUILD)/support.a $(BUILD)/libktop.a
	$(link) -lcmocka

$(BUILD)/support.a: $(UNIT_SUPPORT)
	$(RM) $@
	$(AR) rcs $@ $^

# The unwinder's test compares its own stack with the calls that it made.
$(BUILD)/tests/unit/symbols/unwind/test_unwind.o: override CFLAGS += -fno-optimize-sibling-calls

lint: style
	$(MAKE) $(JOBS) tidy

style: | $(AFTER_DEPS)
	scripts/check-layers
	@clang-format --dry-run --Werror $(C_FILES)
	$(PYTHON) -m flake8 .
	shellcheck $(SHELL_SCRIPTS)
	scripts/check-script display/formats/page/*.js

tidy: $(TIDY_STAMPS) build/tidy/$(WALKERS).ok

build/tidy/$(WALKERS).ok: ktop_cflags = $(bpf_cflags)

JNI_HEADERS := /usr/lib/jvm/default-java/include
build/tidy/tests/workloads/java_native.ok: \
	ktop_cflags += -isystem $(JNI_HEADERS) -isystem $(JNI_HEADERS)/linux

build/tidy/%.ok: %.c $(filter %.h,$(C_FILES)) .clang-tidy | $(PROFILE_CODE).h
	@mkdir -p $(@D)
	@echo clang-tidy $<
	@clang-tidy --quiet $< -- $(ktop_cflags) \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES) > $@.log 2>&1 || { cat $@.log; false; }
	@touch $@

format:
	clang-format -i $(C_FILES)

-include $(UNIT_PROGRAMS:=.d) $(UNIT_SUPPORT:.o=.d)
