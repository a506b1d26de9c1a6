# `make` builds ./ktop and installs nothing. The other targets: deps, run, test, bench, lint, install, clean.

VERSION := 0.1.0
PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system
BUILD ?= build/release
CFLAGS ?= -O2 -g
PYTHON ?= /usr/bin/python3

# The compiler's target chooses among the arch_*.c, and the disassembler. deps may be yet to bring it.
ARCH := $(subst aarch64,arm64,$(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m))))
OTHER_ARCH := $(filter-out $(ARCH),x86_64 arm64)
disassembler_x86_64 := -lZydis
disassembler_arm64 := -lcapstone

FOLDERS := config mmap_ring symbols live display
LIBRARIES := glib-2.0 libelf libdw libunwind-generic liblzma libzstd zlib ncursesw json-c libtraceevent libnl-genl-3.0 \
	libprotobuf-c

# Expanded only in recipes, so that `make deps run` asks pkg-config after deps has run.
library_cflags = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES)))
library_ldlibs = $(shell pkg-config --libs $(LIBRARIES)) $(disassembler_$(ARCH)) -liberty -lm
ktop_cflags = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wmissing-prototypes $(WERROR) -I. -isystem $(BUILD) \
	-D_GNU_SOURCE -DKTOP_VERSION='"$(VERSION)"' $(library_cflags)
link = $(CC) -pthread $(CFLAGS) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(library_ldlibs) $(LDLIBS)

for_this_arch = $(filter-out $(OTHER_ARCH:%=\%_%.c),$1)
SOURCES := $(call for_this_arch,$(sort $(shell find $(FOLDERS) -name '*.c')))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
PROFILE_CODE := $(BUILD)/live/pprof/profile.pb-c

.PHONY: all deps run install uninstall clean
.DELETE_ON_ERROR:

all: ktop

# With deps among the goals, even a parallel make must finish it first.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

ktop: $(BUILD)/ktop
	cp -f $< $@

$(BUILD)/ktop: $(BUILD)/main.o $(BUILD)/libktop.a
	$(link)

$(BUILD)/libktop.a: $(OBJECTS) $(PROFILE_CODE).o
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/%.o: %.c Makefile | $(PROFILE_CODE).h
	@mkdir -p $(@D)
	$(CC) $(ktop_cflags) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) -MMD -MP -c -o $@ $<

$(BUILD)/display/formats/html.o: $(wildcard display/formats/page/*)

# The names of system calls come from the build's own headers. Those of arm64 lack 32-bit tasks' calls.
SYSCALL_TABLES := $(BUILD)/syscalls_native.inc $(BUILD)/syscalls_compat.inc
syscalls_native := asm/unistd.h
syscalls_compat := $(if $(filter x86_64,$(ARCH)),asm/unistd_32.h)

$(BUILD)/live/topic/tracepoint/kernel_names.o build/tidy/live/topic/tracepoint/kernel_names.ok: \
		$(SYSCALL_TABLES)

# A number may be another macro, so the table takes a second pass.
list_syscalls = $(CC) $(CPPFLAGS) -E -dM -include $1 -x c /dev/null | \
	sed -nE '/__NR_(syscalls|arch_specific)/d; s/^.define (__NR_([a-z0-9_]+)) .*/[\1] = "\2",/p' | \
	$(CC) $(CPPFLAGS) -E -P -imacros $1 -x c - | grep =

$(SYSCALL_TABLES): $(BUILD)/%.inc: Makefile | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(if $($*),$(call list_syscalls,$($*)),echo NULL) > $@

$(PROFILE_CODE).c $(PROFILE_CODE).h &: live/pprof/profile.proto | $(AFTER_DEPS)
	@mkdir -p $(BUILD)
	protoc-c --c_out=$(BUILD) $<

$(PROFILE_CODE).o: $(PROFILE_CODE).c
	$(CC) $(ktop_cflags) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) -c -o $@ $<

deps:
	scripts/install-deps $(if $(filter-out deps all run install,$(MAKECMDGOALS)),test,build) \
		$(filter fuzz test-vm,$(MAKECMDGOALS))

run: ktop
	./ktop $(ARGS)

install: ktop
	install -D -m 755 ktop $(DESTDIR)$(PREFIX)/bin/ktop
	install -D -m 644 config/dist/config.example $(DESTDIR)$(PREFIX)/share/doc/ktop/config.example
	install -d $(DESTDIR)$(UNITDIR)
	sed 's|@BINDIR@|$(PREFIX)/bin|' config/dist/ktop.service.in > $(DESTDIR)$(UNITDIR)/ktop.service
	chmod 644 $(DESTDIR)$(UNITDIR)/ktop.service

uninstall:
	$(RM) $(DESTDIR)$(UNITDIR)/ktop.service
	$(RM) $(DESTDIR)$(PREFIX)/bin/ktop $(DESTDIR)$(PREFIX)/share/doc/ktop/config.example

clean:
	$(RM) -r build ktop

include $(wildcard tests/*.mk)
-include $(OBJECTS:.o=.d) $(BUILD)/main.d
