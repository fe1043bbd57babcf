# SPDX-License-Identifier: MIT
# dsu-cc, and the runtime that it links into firmware.

KIT := $(BUILD)/lib/dsutrace/firmware
DSU_CC := $(BUILD)/bin/dsu-cc
RUNTIME := $(basename $(wildcard firmware-sim/runtime/*.[cS] lib/target/epapi/*.c) lib/target/dsu_functions.c)
RUNTIME_FLAGS := -std=gnu11 -O2 -ffunction-sections -fdata-sections -Ifirmware-sim $(WARNINGS) \
	-ffile-prefix-map=$(CURDIR)=. \
	-DEPAPI_PORT='"runtime/counters_port.h"' -DDSU_FUNCTION_CODE_SIZE=524288

# The soft DSU, which users compile into their own firmware. It stands alone, so it can be copied.
TARGET := $(BUILD)/share/dsutrace/target
TARGET_KIT := $(patsubst lib/target/%,$(TARGET)/%,$(shell find lib/target -type f)) \
	$(patsubst $(BUILD)/%,$(TARGET)/%,$(filter-out %/dsutrace.h %/timeline.h %/error.h,$(HEADERS)))

COMPILER := $(DSU_CC) $(KIT)/firmware.specs $(filter $(TARGET)/include/%,$(TARGET_KIT)) \
	$(patsubst firmware-sim/runtime/%,$(KIT)/%,$(wildcard firmware-sim/runtime/include/dsu/*.h))
WHOLE_FIRMWARE_KIT := $(COMPILER) $(KIT)/firmware.ld $(KIT)/libfw.a $(KIT)/libfw-untraced.a $(KIT)/functions/as
# Without the compiler, dsu-cc is there to say what it lacks.
FIRMWARE_KIT := $(if $(riscv_LACKS),$(DSU_CC),$(WHOLE_FIRMWARE_KIT))

.PHONY: firmware-kit
firmware-kit: $(FIRMWARE_KIT) $(TARGET_KIT)

$(TARGET)/include/%: lib/include/%
	$(Q)install -D -m 644 $< $@

$(TARGET)/%: lib/target/%
	$(Q)install -D -m 644 $< $@

$(DSU_CC): tools/dsu-cc
	$(Q)install -D $< $@

$(KIT)/functions/as: $(BUILD)/obj/tools/dsu-as.o $(ARCHIVE)
	$(call say,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--gc-sections -o $@ $^ $(HOST_LIBS)

$(KIT)/firmware.specs: firmware-sim/runtime/firmware.specs
	$(Q)install -D -m 644 $< $@

$(KIT)/include/dsu/%: firmware-sim/runtime/include/dsu/%
	$(Q)install -D -m 644 $< $@

$(KIT)/firmware.ld: firmware-sim/runtime/firmware.lds firmware-sim/runtime/runtime.h \
		firmware-sim/registers.h $(COMPILER)
	$(call say,GEN)
	$(Q)$(DSU_CC) -E -P -x assembler-with-cpp -Ifirmware-sim -o $@ $<

# $1 is the library, and $2 its own flags.
define runtime_library
$(BUILD)/fw/$1/%.o: %.[cS] $(COMPILER)
	$$(call say,CC)
	$(Q)$(DSU_CC) $(RUNTIME_FLAGS) $2 -MMD -MP -c -o $$@ $$<

$(KIT)/$1.a: $(RUNTIME:%=$(BUILD)/fw/$1/%.o)
	$$(call say,AR)
	$(Q)rm -f $$@ && riscv64-unknown-elf-ar rcs $$@ $$^
endef

$(eval $(call runtime_library,libfw,))
$(eval $(call runtime_library,libfw-untraced,-DDSU_TRACE_DISABLE))
