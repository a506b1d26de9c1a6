# The readers of arm64 code are plain C, so any machine tests and lints them.

ARM64_READERS := symbols/core/instruction_arm64.c \
	$(wildcard symbols/disasm/*_arm64.c symbols/probe/*_arm64.c symbols/unwind/*_arm64.c) \
	symbols/runtime/machinery/code_references_arm64.c
ARM64_READER_OBJECTS := $(ARM64_READERS:%.c=$(BUILD)/%.o)

$(BUILD)/tests/unit/symbols/disasm/test_arm64_code: %: %.o $(ARM64_READER_OBJECTS)
	$(link) -lcmocka -lcapstone

$(BUILD)/tests/unit/symbols/unwind/test_code_scan: $(BUILD)/symbols/unwind/code_scan_arm64.o \
	$(BUILD)/symbols/core/instruction_arm64.o

$(BUILD)/tests/vm/arm64_listing: $(BUILD)/tests/vm/arm64_listing.o $(ARM64_READER_OBJECTS)
	$(link) -lcapstone

tidy: $(ARM64_READERS:%.c=build/tidy/%.ok)

-include $(ARM64_READER_OBJECTS:.o=.d) $(BUILD)/tests/vm/arm64_listing.d
