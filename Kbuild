# SPDX-License-Identifier: GPL-2.0-only

obj-m += dsu_pcie.o
dsu_pcie-y := $(addprefix kmod/, chardev.o clock.o command.o events.o ioctl.o irq.o loan.o \
	probe.o queue.o recovery.o ring.o ring_pages.o state.o sysfs.o)
subdir-ccflags-y := -I$(src)/kmod

# Kernels before 5.18 are written in C89.
ifneq ($(filter -std=gnu89,$(KBUILD_CFLAGS)),)
subdir-ccflags-y += -std=gnu11 -Wno-declaration-after-statement
endif

# Distributions backport interfaces, so the headers decide and not the version. This defines
# DSU_HAVE_$3 for kmod/compat.h if the header $1 declares the function $2.
dsu_probe = $(shell $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) \
	-include $1 -E -x c /dev/null 2>/dev/null | grep -qw $2 && echo -DDSU_HAVE_$3)
subdir-ccflags-y += $(call dsu_probe,linux/mm.h,vm_flags_set,VM_FLAGS_SET)
subdir-ccflags-y += $(call dsu_probe,linux/aer.h,pci_enable_pcie_error_reporting,ENABLE_ERROR_REPORTING)

# LTTNG_MODULES is the built source tree of lttng-modules.
ifneq ($(LTTNG_MODULES),)
obj-m += kmod/lttng/
endif
