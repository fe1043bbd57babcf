# SPDX-License-Identifier: MIT
#
# Everything is built into build/, which is laid out like an installation and works in place.

BUILD ?= build$(if $(CROSS_COMPILE),/$(notdir $(CROSS_COMPILE:-=)))
PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/^\#define DSU_VERSION "\(.*\)"/\1/p' lib/base/base.h)
# The headers of the kernel to build the driver for, and the tree of lttng-modules for its probe.
KDIR ?= /lib/modules/$(shell uname -r)/build
LTTNG_MODULES ?=

ifneq ($(CROSS_COMPILE),)
CC := $(CROSS_COMPILE)gcc
AR := $(CROSS_COMPILE)ar
endif
PKG_CONFIG ?= $(CROSS_COMPILE)pkg-config
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(if $(CI),-Werror)
PYTHON := /usr/bin/python3

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:

# make V=1 shows the commands.
Q := $(if $(V),,@)
say = @mkdir -p $(@D) && printf '  %-4s %s\n' $1 $@

.PHONY: all clean
all: host firmware-kit
	@$(say_left_out) :

include mk/optional.mk mk/host.mk mk/recorder.mk mk/intercept.mk mk/firmware.mk mk/kernel.mk mk/demo.mk mk/plan.mk
include mk/test.mk mk/faults.mk mk/lint.mk mk/install.mk mk/dkms.mk
$(require_features)

# The guest's kernels take minutes to fetch and build, and are kept.
clean:
	rm -rf $(filter-out $(BUILD)/guest,$(wildcard $(BUILD)/*))

-include $(shell find $(BUILD)/obj $(BUILD)/fw -name '*.d' 2>/dev/null)
