# SPDX-License-Identifier: MIT
# The examples, built as a user would build them, and the demos that run them.

OFFLOAD := $(BUILD)/examples/offload
EXAMPLES := $(OFFLOAD)/host $(OFFLOAD)/io.elf $(OFFLOAD)/cluster.elf $(BUILD)/examples/slowest
DSUTRACE := $(BUILD)/bin/dsutrace
SDK := $(LIBRARIES:%=$(BUILD)/lib/lib%.so) $(HEADERS) $(PC_FILES)
SDK_FLAGS := $$(PKG_CONFIG_PATH=$(BUILD)/lib/pkgconfig pkg-config --cflags --libs $(LIBRARIES))

.PHONY: examples boards demo demo-kernel demo-board
examples: all $(EXAMPLES)

$(OFFLOAD)/host $(OFFLOAD)/io.elf $(OFFLOAD)/cluster.elf: examples/offload/offload.h

$(BUILD)/examples/%.elf: examples/%.c $(FIRMWARE_KIT)
	$(call say,CC)
	$(Q)$(DSU_CC) -O2 $(WARNINGS) -o $@ $<

$(BUILD)/examples/%: examples/%.c $(SDK)
	$(call say,CC)
	$(Q)$(CC) $(CFLAGS) $(WARNINGS) -o $@ $< -Wl,--as-needed $(SDK_FLAGS)

demo: examples
	$(Q)rm -rf $(BUILD)/demo
	$(DSUTRACE) record --sim=drift-ppm=50 -e '*' -u '*' -o $(BUILD)/demo/recording -- \
		$(OFFLOAD)/host $(OFFLOAD)/io.elf $(OFFLOAD)/cluster.elf
	$(DSUTRACE) print -s 'user*,card0/io0,card0/node0/core0' -e '*job*,*queue:p*_EXIT,cluster:*' \
		$(BUILD)/demo/recording | sed -n '11,30p'
	$(DSUTRACE) check $(BUILD)/demo/recording
	$(DSUTRACE) why -n 1 $(BUILD)/demo/recording
	@printf '\nSee it in a browser:\n  %s view %s\n' $(DSUTRACE) $(BUILD)/demo/recording

# The 6.1 guest has lttng-modules. KERNEL=6.12 has none, so it is traced with ftrace.
KERNEL := 6.1
demo-kernel: examples $(GUEST)/$(KERNEL)/kmod/dsu_pcie.ko $(GUEST)/$(KERNEL)/initramfs
	$(Q)rm -rf $(BUILD)/demo-kernel
	$(Q)cd tests && DSU_BUILD=$(BUILD) $(PYTHON) -m support.demo $(KERNEL)

BOARD := $(BUILD)/examples/board
BOARD_SOURCES := $(wildcard examples/board/*.[chl]* examples/board/virt/* examples/board/mps2/*) $(TARGET_KIT)

boards: all $(BOARD)/host $(BOARD)/virt/firmware.elf $(BOARD)/mps2/firmware.elf

$(BOARD)/host: examples/board/mailbox.h

$(BOARD)/virt/firmware.elf: $(BOARD_SOURCES)
	$(call say,MAKE)
	$(Q)$(MAKE) -sB -C examples/board/virt KIT=$(abspath $(TARGET)) OUT=$(abspath $(@D))

$(BOARD)/mps2/firmware.elf: $(BOARD_SOURCES)
	$(call say,MAKE)
	$(Q)rm -rf $(@D) && cmake -S examples/board/mps2 -B $(@D) -DKIT=$(abspath $(TARGET)) >/dev/null
	$(Q)+cmake --build $(@D) >/dev/null

demo-board: boards
	$(Q)rm -rf $(BUILD)/demo-board
	$(Q)for board in virt mps2; do PATH='$(abspath $(BUILD))/bin':$$PATH examples/board/demo $$board \
		$(BOARD)/$$board/firmware.elf $(BOARD)/host $(BUILD)/demo-board/$$board || exit; done
