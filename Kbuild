# SPDX-License-Identifier: GPL-2.0-only

obj-m += dsu_pcie.o
dsu_pcie-y := $(addprefix kmod/, chardev.o clock.o command.o events.o ioctl.o irq.o loan.o \
	probe.o queue.o ring.o state.o sysfs.o)
subdir-ccflags-y := -I$(src)/kmod

# LTTNG_MODULES is the built source tree of lttng-modules.
ifneq ($(LTTNG_MODULES),)
obj-m += kmod/lttng/
endif
