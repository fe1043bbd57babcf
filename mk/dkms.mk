# SPDX-License-Identifier: MIT
# The driver and its LTTng probe as two modules of DKMS, which signs them and builds them for each new kernel.

DKMS_SOURCES := $(DESTDIR)/usr/src
PROBE_LOADER := $(DESTDIR)/lib/modprobe.d/dsutrace.conf

# $1 is the module's name, and $2 its dkms.conf.
define dkms_source
$(Q)rm -rf '$(DKMS_SOURCES)/$1-$(VERSION)'
$(Q)umask 022 && mkdir -p '$(DKMS_SOURCES)/$1-$(VERSION)' && \
	tar -c --exclude=dkms.conf --exclude=modprobe.conf Kbuild kmod | \
	tar -x --no-same-owner --no-same-permissions -C '$(DKMS_SOURCES)/$1-$(VERSION)' && \
	sed 's/#MODULE_VERSION#/$(VERSION)/' $2 >'$(DKMS_SOURCES)/$1-$(VERSION)/dkms.conf'
endef

.PHONY: dkms-sources install-dkms uninstall-dkms
dkms-sources:
	$(call dkms_source,dsutrace,kmod/dkms.conf)
	$(call dkms_source,dsutrace-lttng,kmod/lttng/dkms.conf)
	$(Q)install -D -m 644 kmod/lttng/modprobe.conf '$(PROBE_LOADER)'

# DKMS runs a make of its own, which must not see this one's variables.
install-dkms: uninstall-dkms
	$(Q)$(MAKE) dkms-sources
	$(Q)MAKEFLAGS= dkms install dsutrace/$(VERSION) $(DKMS_FLAGS)
	$(Q)MAKEFLAGS= kmod/lttng/dkms-update $(VERSION)

uninstall-dkms:
	@command -v dkms >/dev/null || { echo "dkms is missing; install it, and run this as root." >&2; exit 1; }
	@test -z '$(DESTDIR)' || { echo "DKMS works on this system; for DESTDIR use make dkms-sources." >&2; exit 1; }
	$(Q)for module in dsutrace-lttng dsutrace; do \
		test -z "$$(dkms status $$module/$(VERSION))" || dkms remove $$module/$(VERSION) --all || exit; \
		rm -rf '$(DKMS_SOURCES)'/$$module-$(VERSION); done
	$(Q)rm -f '$(PROBE_LOADER)'
