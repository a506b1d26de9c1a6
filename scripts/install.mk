# What gets installed, and the Debian package. Included by the Makefile.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DOCDIR ?= $(PREFIX)/share/doc/ktop
MANDIR ?= $(PREFIX)/share/man
UNITDIR ?= $(PREFIX)/lib/systemd/system
BASHDIR ?= $(PREFIX)/share/bash-completion/completions
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions

# The filler of the templates has to run here. A cross build names an emulator, or a native one.
FILL ?= $(BUILD)/fill
FILL_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard scripts/dist/*.c))
FILLED := $(addprefix $(BUILD)/dist/ktop.,1 bash zsh)
DOCS := CHANGELOG.md config/dist/config.example $(wildcard docs/*.md docs/*.svg)
SCREENSHOTS := $(wildcard docs/screenshots/*.svg)

.PHONY: install uninstall deb

# So that `sudo make install` has nothing left to build. A cross build may have no way to fill them.
ifneq ($(filter $(ARCH),$(subst aarch64,arm64,$(shell uname -m)))$(EMULATOR),)
all: $(FILLED)
endif
programs: $(if $(SANITIZE),,$(FILLED))

$(BUILD)/fill: $(FILL_OBJECTS) $(BUILD)/libktop.a
	$(link)

$(BUILD)/dist/%: config/dist/%.in $(FILL)
	@mkdir -p $(@D)
	$(EMULATOR) $(FILL) $< > $@

put = sed 's|@BINDIR@|$(BINDIR)|; s|@DOCDIR@|$(DOCDIR)|' $1 | install -D -m 644 /dev/stdin "$(DESTDIR)$2"

install: ktop $(FILLED)
	install -D -m 755 ktop "$(DESTDIR)$(BINDIR)/ktop"
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)" $(DOCS)
	$(if $(SCREENSHOTS),install -D -m 644 -t "$(DESTDIR)$(DOCDIR)/screenshots" $(SCREENSHOTS))
	install -D -m 644 $(BUILD)/dist/ktop.bash "$(DESTDIR)$(BASHDIR)/ktop"
	install -D -m 644 $(BUILD)/dist/ktop.zsh "$(DESTDIR)$(ZSHDIR)/_ktop"
	$(call put,$(BUILD)/dist/ktop.1,$(MANDIR)/man1/ktop.1)
	$(call put,config/dist/ktop.service.in,$(UNITDIR)/ktop.service)

uninstall:
	$(RM) "$(DESTDIR)$(BINDIR)/ktop" "$(DESTDIR)$(MANDIR)/man1/ktop.1" \
		"$(DESTDIR)$(BASHDIR)/ktop" "$(DESTDIR)$(ZSHDIR)/_ktop" "$(DESTDIR)$(UNITDIR)/ktop.service"
	$(RM) $(patsubst %,"$(DESTDIR)$(DOCDIR)/%",$(notdir $(DOCS)) $(SCREENSHOTS:docs/%=%))
	[ ! -d "$(DESTDIR)$(DOCDIR)" ] || find "$(DESTDIR)$(DOCDIR)" -type d -empty -delete

# debhelper only packs what `make install` has staged, so the package costs no second build.
deb: ktop $(FILLED)
	@scripts/check-deps deb
	$(RM) -r build/deb
	$(MAKE) install DESTDIR=build/deb/debian/tmp PREFIX=/usr UNITDIR=/lib/systemd/system \
		ZSHDIR=/usr/share/zsh/vendor-completions
	scripts/pack-deb build/deb $(VERSION)

-include $(FILL_OBJECTS:.o=.d)
