# SPDX-License-Identifier: MIT
# The programs find their kits and modules from their own place, so those keep the layout of build/.

# Of the public libraries, within the prefix.
LIBDIR ?= lib
TO := $(abspath $(DESTDIR)$(PREFIX))

SUBCOMMANDS := $(shell sed -n 's/^const struct dsu_subcommand dsu_cmd_\([a-z]*\) .*/\1/p' tools/dsutrace/*.c)
MAN := $(BUILD)/share/man/man1
MAN_PAGES := $(patsubst %,$(MAN)/%.1,dsutrace dsu-sim dsu-cc $(SUBCOMMANDS:%=dsutrace-%))
# Each kernel-doc comment of these headers becomes a page.
REFERENCE_HEADERS := $(patsubst %,lib/include/dsutrace/%.h,dsutrace timeline tracepoint error)
REFERENCE_NAMES := $(shell sed -n '/^\/\*\*$$/{n;s/^ \* \(DOC: \)\{0,1\}\([A-Za-z0-9_-]*\).*/\2/p;}' $(REFERENCE_HEADERS))
REFERENCE_PAGES := $(REFERENCE_NAMES:%=$(BUILD)/share/man/man3/%.3)
MAN_PAGES += $(REFERENCE_PAGES)
MANUAL := README.md CHANGELOG.md CONTRIBUTING.md docs
# This prints the targets of the links in some pages. It stands apart, as make would count its brackets.
LIST_LINKS := grep -ohP '\]\(\K[^)\#:]+(?=[)\#])'
LINKED = $(wildcard $(shell $(LIST_LINKS) *.md) $(patsubst ../%,%,$(filter ../%,$(shell $(LIST_LINKS) docs/*.md))))
AS_BUILT = $(patsubst $(BUILD)/%,%,$(PROGRAMS) $(DECODERS) $(INTERCEPT_KIT) $(FIRMWARE_KIT) $(TARGET_KIT) $(HEADERS) $(MAN_PAGES))
# An earlier installation may have had more of these, or fewer.
OPTIONAL_FILES = $(patsubst $(BUILD)/%,%,$(filter $(KIT)/%,$(WHOLE_FIRMWARE_KIT)) \
	$(foreach ending,so absent,$(MODULE_NAMES:%=$(MODULE_FOLDER)/libdsutrace-module-%.$(ending))))
LIBRARY_FILES := $(LIBRARIES:%=lib%.so) $(LIBRARIES:%=lib%.so.0)
UAPI := dsu_card.h dsu_ioctl.h dsu_wire.h
COMPLETION := share/bash-completion/completions/dsutrace
UDEV_RULES := lib/udev/rules.d/60-dsutrace.rules
GROUPS := lib/sysusers.d/dsutrace.conf

.PHONY: man reference install-manual install uninstall
man: $(MAN_PAGES)
reference: $(REFERENCE_PAGES)

$(BUILD)/share/man/man3/%.3: mk/reference-page.awk $(REFERENCE_HEADERS)
	$(call say,MAN)
	$(Q)awk -f $< -v page=$* -v version=$(VERSION) $(REFERENCE_HEADERS) >$@

$(MAN)/%.1: $(PROGRAMS) $(DSU_CC) mk/man-page
	$(call say,MAN)
	$(Q)PATH='$(abspath $(BUILD))/bin':$$PATH mk/man-page $* $(VERSION) >$@

# The sources and examples that the manual links to go with it, so that its links lead somewhere.
install-manual:
	$(Q)umask 022 && mkdir -p '$(TO)/share/doc/dsutrace' && \
		cp -r --parents --remove-destination $(sort $(MANUAL) $(filter-out docs/%,$(LINKED))) '$(TO)/share/doc/dsutrace'

install: all man install-manual
	$(Q)cd '$(TO)' && rm -f $(OPTIONAL_FILES)
	$(Q)umask 022 && mkdir -p '$(TO)/$(LIBDIR)/pkgconfig' && cd $(BUILD) && \
		cp --parents --remove-destination $(sort $(AS_BUILT)) '$(TO)' && \
		cp -d --remove-destination $(LIBRARY_FILES:%=lib/%) '$(TO)/$(LIBDIR)'
	$(Q)umask 022 && for library in $(LIBRARIES); do \
		$(call fill_pc,$(PREFIX),$(LIBDIR)) lib/$$library.pc.in >'$(TO)/$(LIBDIR)'/pkgconfig/$$library.pc; done
	$(Q)install -D -m 644 -t '$(TO)/include/dsutrace/uapi' $(UAPI:%=kmod/uapi/%)
	$(Q)install -D -m 644 -t '$(TO)/share/dsutrace' share/tracecompass.xml
	$(Q)install -D -m 644 share/completion.bash '$(TO)/$(COMPLETION)'
	$(Q)install -D -m 644 udev/$(notdir $(UDEV_RULES)) '$(TO)/$(UDEV_RULES)'
	$(Q)install -D -m 644 udev/groups.conf '$(TO)/$(GROUPS)'

uninstall:
	$(Q)cd '$(TO)' && rm -f $(AS_BUILT) $(OPTIONAL_FILES) $(COMPLETION) $(UDEV_RULES) $(GROUPS) \
		$(UAPI:%=include/dsutrace/uapi/%) \
		$(addprefix $(LIBDIR)/,$(LIBRARY_FILES) $(LIBRARIES:%=pkgconfig/%.pc))
	$(Q)cd '$(TO)' && rm -rf share/doc/dsutrace && \
		find share/dsutrace lib/dsutrace include/dsutrace -name tracecompass.xml -delete -o -type d -empty -delete
