# `make static` builds one file that needs nothing on the server. Included by the Makefile.
#
# With KTOP_STATIC, ktop loads no library. The C files of this folder stand in for what glibc and
# ncurses would load: NSS modules, locales and terminfo.

STATIC := scripts/static
STATIC_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(STATIC)/*.c))
WRAPPED := _nl_find_locale _nc_fallback2
TERMINALS := linux rxvt rxvt-unicode rxvt-unicode-256color screen screen-256color \
	screen.xterm-256color tmux tmux-256color vt100 vt102 vt220 xterm xterm-256color xterm-color

.PHONY: static

static: | $(AFTER_DEPS)
	@scripts/check-deps static
	$(RM) build/static/ktop
	$(MAKE) $(JOBS) build/static/ktop.licences BUILD=build/static

ifeq ($(BUILD),build/static)

THIRD_PARTY := $(BUILD)/sources
OWN_ARCHIVES := $(BUILD)/libmicrohttpd.a $(BUILD)/libunwind.a $(if $(filter x86_64,$(ARCH)),$(BUILD)/libZydis.a)
ktop_cflags += -DKTOP_STATIC
third_party_cflags := -O2 -fPIE -fstack-protector-strong -fstack-clash-protection -D_FORTIFY_SOURCE=2 \
	-ffunction-sections -fdata-sections

# -L in LDFLAGS comes first, so that a library can be replaced by a changed one.
hardening_ldflags = -static-pie -Wl,-z,relro,-z,now
library_ldlibs = -L$(BUILD) -lmicrohttpd -lpfm \
	$(shell $(PKG_CONFIG) --static --libs $(LIBRARIES)) $(disassembler_$(ARCH)) -liberty -lm \
	-s -Wl,--gc-sections,-Map=$@.map $(WRAPPED:%=-Wl,--wrap=%) \
	$(if $(filter x86_64,$(ARCH)),-z pack-relative-relocs)

# glibc warns of each function that may load a library. With these objects, none does.
link = $(CC) -pthread $(hardening_ldflags) $(wrapping_ldflags) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) \
	$(BUILD)/libktop.a $(library_ldlibs) $(LDLIBS) 2> $@.log || { cat $@.log >&2; false; }

$(BUILD)/ktop: $(STATIC_OBJECTS) $(BUILD)/terminfo.o $(OWN_ARCHIVES)

$(BUILD)/ktop.licences: $(BUILD)/ktop
	$(STATIC)/list-licences $<.map $(THIRD_PARTY) > $@

$(BUILD)/terminfo.c: $(STATIC)/list-terminals $(STATIC)/static.mk | $(DEPS_FOUND)
	$< $(TERMINALS) > $@

$(BUILD)/terminfo.o: $(BUILD)/terminfo.c $(STATIC)/terminals.h
	$(compile)

# Debian has no static Zydis, no archives of all that libmicrohttpd needs for TLS, and a static
# libunwind that is not position-independent.
$(THIRD_PARTY)/fetched:
	$(STATIC)/fetch-sources $(@D) libmicrohttpd libunwind zydis
	touch $@

configure = ./configure --quiet --enable-silent-rules --disable-shared --disable-dependency-tracking \
	CC='$(CC)' CFLAGS='$(third_party_cflags)' CPPFLAGS= LDFLAGS=

# ktop's variables are not for these makefiles. A log is shown only after a failure.
quietly = (unset MAKEFLAGS; cd $(THIRD_PARTY)/$1 && $2) > $@.log 2>&1 || { cat $@.log >&2; false; }

$(BUILD)/libmicrohttpd.a: $(THIRD_PARTY)/fetched
	$(call quietly,libmicrohttpd,$(configure) --disable-https --disable-bauth --disable-dauth \
		--disable-postprocessor --disable-httpupgrade --disable-curl && \
		make -C src/microhttpd libmicrohttpd.la)
	cp $(THIRD_PARTY)/libmicrohttpd/src/microhttpd/.libs/libmicrohttpd.a $@

$(BUILD)/libunwind.a: $(THIRD_PARTY)/fetched
	$(call quietly,libunwind,$(configure) --disable-coredump --disable-ptrace --disable-setjmp \
		--disable-tests --disable-documentation --disable-minidebuginfo --disable-zlibdebuginfo && \
		make -C src)
	cp $(THIRD_PARTY)/libunwind/src/.libs/libunwind-$(subst arm64,aarch64,$(ARCH)).a $(@D)/libunwind-generic.a
	cp $(THIRD_PARTY)/libunwind/src/.libs/libunwind.a $@

$(BUILD)/libZydis.a: $(THIRD_PARTY)/fetched
	cd $(THIRD_PARTY)/zydis && $(CC) $(third_party_cflags) -DNDEBUG -DZYDIS_STATIC_BUILD \
		-DZYCORE_STATIC_BUILD -Iinclude -Isrc -c src/*.c
	$(AR) rcs $@ $(THIRD_PARTY)/zydis/*.o

endif

# `make test` only compiles these, so that they keep up with the code.
programs: $(if $(SANITIZE),,$(STATIC_OBJECTS))

-include $(STATIC_OBJECTS:.o=.d)
