# SPDX-License-Identifier: MIT
# The host's libraries and programs.

RECORDER_PACKAGES := libelf libdw libxxhash libpci json-c uuid zlib libtracefs libtraceevent
# "make recorder" does without the others.
PACKAGES := $(RECORDER_PACKAGES) $(if $(filter-out recorder module,$(or $(MAKECMDGOALS),all)), \
	babeltrace2 lttng-ctl lttng-ust libmicrohttpd yaml-0.1 libpcre2-8 libtracecmd sqlite3 $(OPTIONAL_PACKAGES))
HOST_CPPFLAGS := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Ilib -Ilib/include -Ikmod \
	-DDSU_BABELTRACE_2_1=$(shell $(PKG_CONFIG) --atleast-version=2.1 babeltrace2 2>/dev/null && echo 1 || echo 0) \
	-Ifirmware-sim $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES) 2>/dev/null))
HOST_LIBS := -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null) \
	-llttng-ust-tracepoint -liberty -lm -pthread
PAGE := $(wildcard lib/view/page/*)
comma := ,
ASSET_FLAGS := -DDSU_ASSETS='$(foreach file,$(notdir $(PAGE)),ASSET($(subst .,$(comma),$(file))))'

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out $(UNUSED_SOURCES),$(wildcard $(addsuffix /*.c,$1))))

CARD_OBJECTS := $(call objects,lib/base lib/catalog lib/card)
READ_OBJECTS := $(call objects,lib/capture lib/clock lib/timeline lib/input lib/input/*)
TOOL_OBJECTS := $(call objects,lib/model lib/analysis lib/report lib/store lib/store/tables lib/sql \
	lib/export lib/view lib/functions lib/plugin lib/record)
MACHINE_OBJECTS := $(call objects,firmware-sim/machine firmware-sim/gdb firmware-sim/plan)
COMMAND_OBJECTS := $(call objects,tools/dsutrace)
# The programs and the unit tests take from this what they use.
ARCHIVE := $(BUILD)/obj/libinternal.a

PROGRAMS := $(BUILD)/bin/dsutrace $(BUILD)/bin/dsu-sim
# Readers run Babeltrace and libtracecmd only in these programs.
DECODERS := $(BUILD)/lib/dsutrace/dsutrace-ctf $(BUILD)/lib/dsutrace/dsutrace-tracecmd
LIBRARIES := dsutrace dsutrace-read dsutrace-ust
HEADERS := $(patsubst lib/%,$(BUILD)/%,$(shell find lib/include -name '*.h'))
PC_FILES := $(patsubst lib/%.in,$(BUILD)/lib/pkgconfig/%,$(wildcard lib/*.pc.in))

.PHONY: host packages
host: $(PROGRAMS) $(DECODERS) $(LIBRARIES:%=$(BUILD)/lib/lib%.so) $(HEADERS) $(PC_FILES)

packages:
	@$(PKG_CONFIG) --print-errors --short-errors --exists $(PACKAGES) || \
		{ echo "./bootstrap $(if $(filter babeltrace2,$(PACKAGES)),all,recorder) installs what the build needs, or names it." >&2; exit 1; }

$(BUILD)/obj/%.o: %.c | packages
	$(call say,CC)
	$(Q)$(CC) $(HOST_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) -fPIC -fno-semantic-interposition \
		-ffunction-sections $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/lib/view/assets.o: $(PAGE)
$(BUILD)/obj/lib/view/assets.o $(BUILD)/tidy/lib/view/assets.c.ok: HOST_CPPFLAGS += $(ASSET_FLAGS)

$(ARCHIVE): $(CARD_OBJECTS) $(READ_OBJECTS) $(TOOL_OBJECTS) $(MACHINE_OBJECTS) $(CHOICE)
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcsTP $@ $(filter %.o,$^)

$(BUILD)/bin/dsutrace: $(COMMAND_OBJECTS) $(ARCHIVE)
$(BUILD)/bin/dsu-sim: $(BUILD)/obj/tools/dsu-sim.o $(ARCHIVE)
$(BUILD)/lib/dsutrace/dsutrace-ctf: $(call objects,lib/input/ctf/babeltrace lib/base)
$(BUILD)/lib/dsutrace/dsutrace-tracecmd: $(call objects,lib/input/ftrace/tracecmd lib/base)
$(BUILD)/bin/dsutrace $(BUILD)/lib/libdsutrace-read.so.0: | $(DECODERS)
$(PROGRAMS) $(DECODERS):
	$(call say,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--gc-sections -o $@ $^ $(HOST_LIBS)

$(BUILD)/lib/libdsutrace-ust.so.0: $(call objects,lib/ust)
# Other objects' calls are redirected into it, so it is never unloaded. LTTng cancels its threads at
# the exit, when the C library may no longer be able to load libgcc_s for that.
$(BUILD)/lib/libdsutrace-ust.so.0: private HOST_LIBS += -llttng-ust-common -Wl,-z,nodelete \
	-Wl,--no-as-needed -lgcc_s
$(BUILD)/lib/libdsutrace.so.0: $(CARD_OBJECTS) $(BUILD)/lib/libdsutrace-ust.so.0
$(BUILD)/lib/libdsutrace-read.so.0: $(READ_OBJECTS) $(ARCHIVE)
$(BUILD)/lib/lib%.so.0: lib/%.map
	$(call say,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F),--version-script,$<,--gc-sections \
		-Wl,--no-undefined,-rpath,'$$ORIGIN' -o $@ $(filter-out $<,$^) $(HOST_LIBS)

$(BUILD)/lib/%.so: $(BUILD)/lib/%.so.0
	$(Q)ln -sf $(<F) $@

$(BUILD)/include/%: lib/include/%
	$(Q)install -D -m 644 $< $@

# $1 is the prefix, and $2 the libraries' folder in it. The dynamic linker knows those of /usr.
fill_pc = sed -e 's|@PREFIX@|$1|' -e 's|@LIBDIR@|$2|' -e 's|@VERSION@|$(VERSION)|' \
	$(if $(filter /usr,$1),-e 's| -Wl$(comma)-rpath[^ ]*||')

$(BUILD)/lib/pkgconfig/%.pc: lib/%.pc.in
	$(call say,GEN)
	$(Q)$(call fill_pc,$(abspath $(BUILD)),lib) $< >$@
