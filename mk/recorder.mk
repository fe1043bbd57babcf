# SPDX-License-Identifier: MIT
# make recorder: a dsutrace that only records cards and the kernel, and switches cards, for a small host.

RECORDER := $(BUILD)/recorder/dsutrace
# These need LTTng's libraries or Capstone, or serve only those that do.
HOST_TRACING := $(patsubst %,$(BUILD)/obj/lib/record/%.o,lttng% interceptor process% program answers server untraced)
RECORDER_OBJECTS := $(call objects,tools/recorder lib/capture lib/clock lib/timeline lib/input/capture) \
	$(patsubst %,$(BUILD)/obj/tools/dsutrace/%.o,command devices intercept list live main record streams switch target) \
	$(patsubst %,$(BUILD)/obj/lib/report/%.o,destination format json lines output table) \
	$(filter-out %/registry.o,$(call objects,lib/input)) \
	$(filter-out %/card/queue.o %/card/dma.o,$(CARD_OBJECTS)) \
	$(filter-out $(HOST_TRACING),$(call objects,lib/record))

.PHONY: recorder
recorder: $(RECORDER)

$(RECORDER): $(RECORDER_OBJECTS)
	$(call say,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--gc-sections,--as-needed -o $@ $^ \
		$$($(PKG_CONFIG) --libs $(RECORDER_PACKAGES)) -liberty -lm -pthread
