# SPDX-License-Identifier: MIT

SOURCES := $(shell git ls-files --cached --others --exclude-standard 2>/dev/null)
C_FILES := $(filter %.c %.cc %.h,$(SOURCES))
FIRMWARE_C := $(filter firmware-sim/runtime/%.c tests/firmware/%.c examples/offload/io.c \
	examples/offload/cluster.c examples/pipeline/firmware.c bench/firmware/%.c,$(C_FILES))
FIRMWARE_C := $(filter-out tests/firmware/board/%,$(FIRMWARE_C))
BOARD_C := $(filter-out $(EXAMPLE_DRIVER)/% examples/board/host.c, \
	$(filter lib/target/%.c examples/board/%.c tests/firmware/board/%.c,$(C_FILES)))
HOST_C := $(filter-out kmod/% $(EXAMPLE_DRIVER)/% $(TEST_DRIVER)/% $(FIRMWARE_C) $(BOARD_C) $(UNBUILDABLE),$(filter %.c %.cc,$(C_FILES)))
SCRIPTS = $(shell grep -lE '^#!/bin/(ba|busybox )?sh' $(SOURCES)) $(filter %.bash,$(SOURCES))
PICOLIBC := /usr/lib/picolibc/riscv64-unknown-elf/include
# Clang 14 cannot parse the sites' assembly, but it sees their arguments with the sites compiled out.
FIRMWARE_TIDY_FLAGS := --checks=-clang-analyzer-deadcode.DeadStores -- --target=riscv32 -march=rv32imac \
	-std=gnu11 -isystem $(PICOLIBC) \
	-Ilib/include -Ifirmware-sim -Ifirmware-sim/runtime/include -DDSU_TRACE_DISABLE
BOARD_TIDY_FLAGS = -- -std=gnu11 -ffreestanding -Ilib/include -Iexamples/board -I$(BUILD)/tidy/barectf \
	$(if $(findstring mps2,$<)$(findstring cortex_m,$<),--target=thumbv7m-none-eabi -DDSU_PORT='"mps2/port.h"', \
		--target=riscv32 -march=rv32imac -DDSU_PORT='"$(if $(filter tests/%,$<),test_port.h,virt/port.h)"') -Itests/firmware/board
TIDY_FLAGS = $(if $(filter $<,$(FIRMWARE_C)),$(FIRMWARE_TIDY_FLAGS), \
	$(if $(filter $<,$(BOARD_C)),$(BOARD_TIDY_FLAGS),-- $(HOST_CPPFLAGS)))
# Steps for each function. Clang's own 225000 take five times as long.
ANALYZER_STEPS ?= 30000
ANALYZER_FLAGS := -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_STEPS)

.PHONY: lint format lint-format lint-scripts lint-page lint-driver
lint: lint-format lint-scripts lint-page lint-driver $(patsubst %,$(BUILD)/tidy/%.ok,$(HOST_C) $(FIRMWARE_C) $(BOARD_C))

format:
	$(Q)clang-format -i $(C_FILES)

lint-format:
	@test -n "$(C_FILES)" || { echo "make lint needs a git checkout." >&2; exit 1; }
	$(Q)clang-format --dry-run --Werror $(C_FILES)

lint-scripts:
	$(Q)shellcheck $(SCRIPTS)
	$(Q)$(PYTHON) -m flake8 $(filter %.py,$(SOURCES))

# Debian's eslint looks for its parts there.
lint-page:
	$(Q)NODE_PATH=/usr/share/nodejs eslint --format unix $(filter %.js,$(SOURCES))
	$(Q)tsc --noEmit --allowJs --checkJs --strict --target es2020 --lib es2020,dom,dom.iterable \
		$(filter %.js,$(SOURCES))

# Zephyr's module is checked against the tests' stand-in, with the options that leave the least code out.
ZEPHYR_OPTIONS := DSUTRACE DSUTRACE_LINK_UART UART_INTERRUPT_DRIVEN ARM CPU_CORTEX_M CORTEX_M_SYSTICK \
	MP_MAX_NUM_CPUS=1 DSUTRACE_BUFFER_SIZE=8192 DSUTRACE_THREADS=32 DSUTRACE_WAIT_MS=1 DSUTRACE_POLL_MS=20 \
	DSUTRACE_STACK_SIZE=1024 DSUTRACE_OBJECTS=32
$(BUILD)/tidy/lib/target/zephyr/%.ok $(BUILD)/tidy/tests/firmware/board/zephyr/%.ok: BOARD_TIDY_FLAGS = \
	$(if $(filter tests/%,$<),--checks=-misc-unused-parameters) -- -std=gnu11 -ffreestanding \
	--target=thumbv7m-none-eabi -Ilib/target/zephyr/include -Itests/firmware/board/zephyr/include -Ilib/include \
	-DDSU_PORT='"dsutrace/zephyr_port.h"' $(ZEPHYR_OPTIONS:%=-DCONFIG_%) \
	$(addprefix -DDSU__WRAPS_,Z_ADD_TIMEOUT SYS_CLOCK_ANNOUNCE SYS_TRACE_ISR_ENTER)

$(BUILD)/tidy/%.cc.ok: HOST_CPPFLAGS := -std=gnu++17 -Ilib/include
$(BUILD)/tidy/%.ok: % .clang-tidy $(filter %.h,$(C_FILES))
	$(call say,TIDY)
	$(Q)clang-tidy --quiet $< $(TIDY_FLAGS) $(ANALYZER_FLAGS) 2>$@.log || { cat $@.log; exit 1; }
	$(Q)touch $@

$(BUILD)/tidy/tests/firmware/board/with_barectf.c.ok: $(BUILD)/tidy/barectf/barectf.h
$(BUILD)/tidy/barectf/barectf.h: tests/firmware/board/barectf.yaml
	$(call say,GEN)
	$(Q)barectf generate -c $(@D) -H $(@D) -m $(@D) $<

lint-driver: $(KERNELS:%=$(BUILD)/sparse/%/ok)

# Kbuild fails for none of sparse's warnings, so any output does.
$(BUILD)/sparse/%/ok: $(GUEST)/%/kmod/dsu_pcie.ko
	$(call say,W=1)
	$(Q)rm -rf $(@D)/kmod $(@D)/examples $@.log
	$(call kbuild_with_example,$(@D),$(GUEST)/$*/headers,$(call guest_lttng,$*),W=1 C=1 KCFLAGS=-Werror 2>>$@.log)
	$(Q)! grep . $@.log
	$(Q)touch $@
