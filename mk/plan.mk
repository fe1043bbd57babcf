# SPDX-License-Identifier: MIT
# examples/pipeline has a Makefile of its own. Its firmware cannot be linted without these headers.

PLANNED := $(BUILD)/tidy/pipeline

$(PLANNED)/graph.h: examples/pipeline/graph.dot $(DSUTRACE)
	$(call say,GEN)
	$(Q)$(DSUTRACE) taskgraph -o $@ $< >/dev/null

$(PLANNED)/channels.h: examples/pipeline/plan.yaml $(DSUTRACE)
	$(call say,GEN)
	$(Q)$(DSUTRACE) bandwidth -o $@ $< >/dev/null

$(BUILD)/tidy/examples/pipeline/firmware.c.ok: $(PLANNED)/graph.h $(PLANNED)/channels.h
$(BUILD)/tidy/examples/pipeline/firmware.c.ok: FIRMWARE_TIDY_FLAGS += -I$(PLANNED)
