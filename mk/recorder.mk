# SPDX-License-Identifier: MIT
# make recorder: a dsutrace that only records cards and switches them, for a small host.

RECORDER := $(BUILD)/recorder/dsutrace
LEFT_OUT := card/queue card/dma input/registry input/ctf/% \
	record/lttng% record/interceptor record/process% record/program \
	record/answers record/server record/untraced
RECORDER_OBJECTS := $(BUILD)/obj/tools/recorder/main.o $(call objects,tools/recorder) \
	$(patsubst %,$(BUILD)/obj/tools/dsutrace/%.o,command devices intercept list record switch target) \
	$(patsubst %,$(BUILD)/obj/lib/report/%.o,format json lines output table) \
	$(filter-out $(LEFT_OUT:%=$(BUILD)/obj/lib/%.o),$(CARD_OBJECTS) $(READ_OBJECTS) $(call objects,lib/record))

.PHONY: recorder
recorder: $(RECORDER)

$(BUILD)/obj/tools/recorder/main.o: tools/dsutrace/main.c | packages
	$(call say,CC)
	$(Q)$(CC) $(HOST_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -DDSU_RECORDER_ONLY -MMD -MP -c -o $@ $<

$(RECORDER): $(RECORDER_OBJECTS)
	$(call say,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--gc-sections,--as-needed -o $@ $^ \
		$$($(PKG_CONFIG) --libs $(RECORDER_PACKAGES)) -liberty -lm -pthread
