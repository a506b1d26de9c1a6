# `make` builds ./ktop and installs nothing. The other targets: deps, run, demo, test, bench, lint,
# install, uninstall, deb, static, clean. See docs/install.md.

VERSION := 0.1.0
BUILD ?= build/release
CFLAGS ?= -O2 -g
BPF_CC ?= clang
PKG_CONFIG ?= pkg-config
PYTHON ?= /usr/bin/python3

# The compiler's target chooses among the arch_*.c, and the disassembler. deps may be yet to bring it.
ARCH := $(subst aarch64,arm64,$(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m))))
OTHER_ARCH := $(filter-out $(ARCH),x86_64 arm64)
disassembler_x86_64 := -lZydis
disassembler_arm64 := -lcapstone

FOLDERS := config mmap_ring symbols live display
LIBRARIES := $(shell awk '$$2 == "library" { print $$3 }' scripts/packages)

# A use of anything newer than the GLib in scripts/packages is a warning, and an error in the tests.
GLIB_VERSION := GLIB_VERSION_$(subst .,_,$(shell awk '$$3 == "glib-2.0" { print $$6 }' scripts/packages))
glib_cflags := -DGLIB_VERSION_MIN_REQUIRED=$(GLIB_VERSION) -DGLIB_VERSION_MAX_ALLOWED=$(GLIB_VERSION)

# Expanded only in recipes, so that `make deps run` asks pkg-config after deps has run.
library_cflags = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES)))
library_ldlibs = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) $(disassembler_$(ARCH)) -liberty -lm
ktop_cflags = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wmissing-prototypes $(WERROR) -I. -isystem $(BUILD) \
	-D_GNU_SOURCE -DKTOP_VERSION='"$(VERSION)"' $(glib_cflags) $(library_cflags)

# BPF has no headers of its own, and takes those of the kernel and libbpf from where CC finds them.
system_includes = $(shell LC_ALL=C $(CC) $(CPPFLAGS) -v -E -x c /dev/null 2>&1 | \
	sed -n '/<...> search/,/^End/s/^ /-idirafter /p')
bpf_cflags = -target bpf -mcpu=v2 -std=gnu11 -ffreestanding -nostdlibinc -O2 -g -fdebug-compilation-dir=. \
	-fno-stack-protector -Wall -Wextra -Wshadow -Wno-missing-field-initializers $(WERROR) -I. \
	-D__TARGET_ARCH_$(ARCH) $(patsubst -I%,-idirafter %,$(shell $(PKG_CONFIG) --cflags libbpf)) $(system_includes)

# Fortifying needs the optimizer, hides calls from the sanitizers, and yields to a level that is given.
optimized = $(filter-out -O0,$(lastword $(filter -O%,$(CFLAGS))))
fortify = $(if $(SANITIZE)$(findstring -fsanitize,$(CFLAGS))$(findstring _FORTIFY_SOURCE,$(CPPFLAGS) $(CFLAGS)),, \
	$(if $(optimized),-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2))
hardening_cflags = -fPIE -fstack-protector-strong -fstack-clash-protection $(strip $(fortify))
hardening_ldflags = -pie -Wl,-z,relro,-z,now

# See config/base/interned_strings.c.
wrapping_ldflags = -Wl,--wrap=g_ref_string_new_intern,--wrap=g_ref_string_release

# A table's row leaves its last fields zero on purpose. Older clangs lack stack-clash probes on arm64.
CLANG_CFLAGS := $(if $(findstring clang,$(shell $(CC) --version 2>/dev/null)), \
	-Wno-missing-field-initializers -Wno-unused-command-line-argument)

# The user's flags come last, so they win.
compile = $(CC) $(ktop_cflags) $(CLANG_CFLAGS) $(hardening_cflags) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) -c -o $@ $<
link = $(CC) -pthread $(wrapping_ldflags) $(hardening_ldflags) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -o $@ $^ \
	$(library_ldlibs) $(LDLIBS)

for_this_arch = $(filter-out %.bpf.c $(OTHER_ARCH:%=\%_%.c),$1)
SOURCES := $(call for_this_arch,$(sort $(shell find $(FOLDERS) -name '*.c')))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
PROFILE_CODE := $(BUILD)/live/codec/profile.pb-c
WALKERS := symbols/runtime/walker/walkers.bpf
WALKERS_OBJECT := $(BUILD)/$(WALKERS).o

.PHONY: all deps run clean
.DELETE_ON_ERROR:

all: ktop

# With deps among the goals, even a parallel make must finish it first.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

# All that is built waits for this, which names the packages that are missing.
DEPS_FOUND := $(BUILD)/deps.ok

$(DEPS_FOUND): scripts/packages | $(AFTER_DEPS)
	@CC='$(CC)' BPF_CC='$(BPF_CC)' CPPFLAGS='$(CPPFLAGS) $(CFLAGS)' PKG_CONFIG='$(PKG_CONFIG)' \
		scripts/check-deps build $(ARCH)
	@mkdir -p $(@D) && touch $@

ktop: $(BUILD)/ktop
	cp -f $< $@

$(BUILD)/ktop: $(BUILD)/main.o $(BUILD)/libktop.a
	$(link)

$(BUILD)/libktop.a: $(OBJECTS) $(PROFILE_CODE).o
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/%.o: %.c Makefile | $(PROFILE_CODE).h
	@mkdir -p $(@D)
	$(compile) -MMD -MP

$(BUILD)/display/formats/page_files.o: $(wildcard display/formats/page/*)

$(BUILD)/symbols/runtime/walker/object.o: $(WALKERS_OBJECT)
$(BUILD)/symbols/runtime/walker/object.o build/tidy/symbols/runtime/walker/object.ok: \
	ktop_cflags += -DWALKERS_OBJECT='"$(WALKERS_OBJECT)"'

$(WALKERS_OBJECT): $(WALKERS).c Makefile | $(DEPS_FOUND)
	@mkdir -p $(@D)
	$(BPF_CC) $(bpf_cflags) -c -o $@ $< -MMD -MP

# The names of system calls come from the build's own headers. Those of arm64 lack 32-bit tasks' calls.
SYSCALL_TABLES := $(BUILD)/syscalls_native.inc $(BUILD)/syscalls_compat.inc
syscalls_native := asm/unistd.h
syscalls_compat := $(if $(filter x86_64,$(ARCH)),asm/unistd_32.h)

$(BUILD)/live/events/tracepoint/syscall_names.o build/tidy/live/events/tracepoint/syscall_names.ok: \
		$(SYSCALL_TABLES)

# A number may be another macro, so the table takes a second pass.
list_syscalls = $(CC) $(CPPFLAGS) -E -dM -include $1 -x c /dev/null | \
	sed -nE '/__NR_(syscalls|arch_specific)/d; s/^.define (__NR_([a-z0-9_]+)) .*/[\1] = "\2",/p' | \
	$(CC) $(CPPFLAGS) -E -P -imacros $1 -x c - | grep =

$(SYSCALL_TABLES): $(BUILD)/%.inc: Makefile | $(DEPS_FOUND)
	@mkdir -p $(@D)
	$(if $($*),$(call list_syscalls,$($*)),echo NULL) > $@

$(PROFILE_CODE).c $(PROFILE_CODE).h &: live/codec/profile.proto | $(DEPS_FOUND)
	@mkdir -p $(BUILD)
	protoc-c --c_out=$(BUILD) $<

$(PROFILE_CODE).o: $(PROFILE_CODE).c
	$(compile)

deps:
	scripts/install-deps $(MAKECMDGOALS)

run: ktop
	./ktop $(ARGS)

clean:
	$(RM) -r build ktop

include scripts/install.mk $(wildcard tests/*.mk) scripts/static/static.mk
-include $(OBJECTS:.o=.d) $(WALKERS_OBJECT:.o=.d) $(BUILD)/main.d
