# SPDX-License-Identifier: MIT

INSTALLED = $(patsubst $(BUILD)/%,%,$(PROGRAMS) $(INTERCEPT_KIT) $(FIRMWARE_KIT) $(TARGET_KIT) $(SDK) $(LIBRARIES:%=$(BUILD)/lib/lib%.so.0))
TO := $(DESTDIR)$(PREFIX)

.PHONY: install uninstall
install: all
	$(Q)mkdir -p '$(TO)' && cd $(BUILD) && cp --parents --remove-destination -d $(sort $(INSTALLED)) '$(abspath $(TO))'
	$(Q)for library in $(LIBRARIES); do \
		$(call fill_pc,$(PREFIX)) lib/$$library.pc.in >'$(TO)'/lib/pkgconfig/$$library.pc; done
	$(Q)install -D -m 644 -t '$(TO)/share/dsutrace' share/*
	$(Q)install -D -m 644 -t '$(TO)/lib/udev/rules.d' udev/*.rules

uninstall:
	$(Q)cd '$(TO)' && rm -f $(INSTALLED) $(patsubst udev/%,lib/udev/rules.d/%,$(wildcard udev/*.rules))
	$(Q)cd '$(TO)' && rm -rf share/dsutrace lib/dsutrace include/dsutrace include/dsu
