# These files of the arm64 port need none of its headers, so any machine compiles and lints them.

ARM64_CORE := mmap_ring/sys/arch_arm64.c symbols/core/arch_arm64.c tests/unit/support/tracee_arm64.c

programs: $(ARM64_CORE:%.c=$(BUILD)/%.o)
tidy: $(ARM64_CORE:%.c=build/tidy/%.ok)
