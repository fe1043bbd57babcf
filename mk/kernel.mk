# SPDX-License-Identifier: MIT
# The driver, for this machine and for the guest's kernels.

GUEST := $(BUILD)/guest
KERNELS := 6.1 6.12
KMOD_SOURCES := Kbuild $(shell find kmod -name '*.[ch]' -not -name '*.mod.c' -o -name Kbuild)
EXAMPLE_DRIVER := examples/board/driver
EXAMPLE_DRIVER_SOURCES := examples/board/mailbox.h $(shell find $(EXAMPLE_DRIVER) -type f)
TEST_DRIVER := tests/guest

# Kbuild writes beside the sources, so it gets a folder of links to them. $1 is that folder, $2 the
# kernel's headers, $3 the tree of lttng-modules or nothing, and $4 more arguments.
define kbuild
$(Q)for file in $(KMOD_SOURCES) $(EXAMPLE_DRIVER_SOURCES); do \
	mkdir -p $1/$$(dirname $$file) && ln -sf $(CURDIR)/$$file $1/$$file; done
$(Q)+$(MAKE) $(if $(V),,-s) -C $2 M=$(abspath $1) CONFIG_DEBUG_INFO_BTF_MODULES= \
	LTTNG_MODULES=$(abspath $3) \
	$(if $3,KBUILD_EXTRA_SYMBOLS=$(abspath $3)/src/Module.symvers) $4 modules
endef

# The same, and then the example of a vendor's driver.
define kbuild_with_example
$(call kbuild,$1,$2,$3,$4)
$(Q)+$(MAKE) $(if $(V),,-s) -C $2 M=$(abspath $1/$(EXAMPLE_DRIVER)) CONFIG_DEBUG_INFO_BTF_MODULES= \
	DSUTRACE=$(CURDIR) LTTNG_MODULES=$(abspath $3) \
	KBUILD_EXTRA_SYMBOLS='$(abspath $1/Module.symvers $(3:%=%/src/Module.symvers))' $4 modules
endef

.PHONY: module guest
module:
	@test -d $(KDIR) || { echo "$(KDIR) is missing; install your kernel's headers" \
		"(linux-headers-$$(uname -r)), or set KDIR." >&2; exit 1; }
	$(call kbuild,$(BUILD)/kmod,$(KDIR),$(LTTNG_MODULES))

guest: $(KERNELS:%=$(GUEST)/%/kmod/dsu_pcie.ko) $(KERNELS:%=$(GUEST)/%/initramfs) \
	$(KERNELS:%=$(GUEST)/%/uio/board_uio.ko) $(addprefix $(GUEST)/rt/,kmod/dsu_pcie.ko initramfs) \
	$(GUEST)/6.12/lender/lender.ko $(GUEST)/rt/late_irq/late_irq.ko

$(GUEST)/%/release:
	$(call say,GET)
	$(Q)tests/guest/fetch-kernel $* $(@D)

$(GUEST)/5.10/release:
	$(call say,GET)
	$(Q)tests/release/fetch-oldest-kernel $(@D)

$(GUEST)/%/lttng/built: $(GUEST)/%/release
	$(Q)tests/guest/build-lttng $(GUEST)/$*

$(GUEST)/%/initramfs: $(GUEST)/%/release tests/guest/init tests/guest/build-initramfs
	$(call say,GEN)
	$(Q)tests/guest/build-initramfs $(@D)

guest_lttng = $(if $(filter 6.1,$1),$(GUEST)/$1/lttng)

$(GUEST)/6.1/kmod/dsu_pcie.ko: $(GUEST)/6.1/lttng/built
$(GUEST)/%/kmod/dsu_pcie.ko: $(GUEST)/%/release $(KMOD_SOURCES) $(EXAMPLE_DRIVER_SOURCES)
	$(call say,KO)
	$(call kbuild_with_example,$(@D),$(GUEST)/$*/headers,$(call guest_lttng,$*),$(if $(CI),KCFLAGS=-Werror))
	$(Q)touch $@

# Builds a module of the tests for the guest's kernel $*. $1 is its folder, and $2 more arguments.
define kbuild_for_tests
$(call say,KO)
$(Q)mkdir -p $(@D) && ln -sf $(abspath $(wildcard $(TEST_DRIVER)/$1/*)) $(@D)
$(Q)+$(MAKE) $(if $(V),,-s) -C $(GUEST)/$*/headers M=$(abspath $(@D)) CONFIG_DEBUG_INFO_BTF_MODULES= \
	$(if $(CI),KCFLAGS=-Werror) $2 modules
$(Q)touch $@
endef

$(GUEST)/%/uio/board_uio.ko: $(GUEST)/%/release $(wildcard $(TEST_DRIVER)/uio/*)
	$(call kbuild_for_tests,uio)

$(GUEST)/%/late_irq/late_irq.ko: $(GUEST)/%/release $(wildcard $(TEST_DRIVER)/late_irq/*)
	$(call kbuild_for_tests,late_irq)

$(GUEST)/%/lender/lender.ko: $(GUEST)/%/kmod/dsu_pcie.ko $(wildcard $(TEST_DRIVER)/lender/*)
	$(call kbuild_for_tests,lender,DSUTRACE=$(CURDIR) KBUILD_EXTRA_SYMBOLS=$(abspath $(<D))/Module.symvers)
