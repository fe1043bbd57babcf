# SPDX-License-Identifier: MIT
# What is loaded into traced programs: the runtime and the modules. Users' programs have no
# sanitizers, so these have none either.

INTERCEPT := lib/intercept
INTERCEPT_LIBRARY := $(BUILD)/lib/dsutrace/libdsutrace-intercept.so.0
INTERCEPT_OBJECTS := $(patsubst %,$(BUILD)/obj/%.o,$(basename $(wildcard $(INTERCEPT)/runtime/*.[cS])))
INTERCEPT_HEADERS := $(patsubst $(INTERCEPT)/%,$(BUILD)/%,$(wildcard $(INTERCEPT)/include/dsutrace/*.h))
# It runs inside any function: it keeps off the vector registers, and out of the C library.
INTERCEPT_CFLAGS := -O2 -g -fPIC -mgeneral-regs-only -fno-builtin -fno-stack-protector \
	-fcf-protection=none -ftls-model=initial-exec -U_FORTIFY_SOURCE -I$(INTERCEPT)/include

# A module is NAME.tpl, with any NAME.c and NAME_*.c beside it. NAME_FLAGS go to its compiler. If
# NAME_LACKS says what this machine lacks for it, it is left out, and so is UNBUILDABLE from the lint.
MODULE_FOLDER := $(BUILD)/lib/dsutrace/modules
MODULE_NAMES := $(basename $(notdir $(wildcard $(INTERCEPT)/modules/*.tpl)))
include $(wildcard $(INTERCEPT)/modules/*.mk)
module_file = $(MODULE_FOLDER)/libdsutrace-module-$1.$(if $($1_LACKS),absent,so)

ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
INTERCEPT_KIT := $(INTERCEPT_LIBRARY) $(INTERCEPT_HEADERS) $(foreach name,$(MODULE_NAMES),$(call module_file,$(name)))
endif
host: $(INTERCEPT_KIT)

define compile_runtime
$(BUILD)/obj/$(INTERCEPT)/runtime/%.o: $(INTERCEPT)/runtime/%.$1
	$$(call say,CC)
	$(Q)$(CC) $(HOST_CPPFLAGS) $(WARNINGS) $(INTERCEPT_CFLAGS) -MMD -MP -c -o $$@ $$<
endef
$(foreach suffix,c S,$(eval $(call compile_runtime,$(suffix))))

$(INTERCEPT_LIBRARY): lib/dsutrace-intercept.map $(INTERCEPT_OBJECTS)
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -shared -Wl,-soname,$(@F),--version-script,$<,--no-undefined \
		-Wl,-z,now,-z,initfirst,-z,nodelete,-Bsymbolic -o $@ $(INTERCEPT_OBJECTS)

$(BUILD)/include/%: $(INTERCEPT)/include/%
	$(Q)install -D -m 644 $< $@

define module_rules
$(MODULE_FOLDER)/libdsutrace-module-$1.so: $(wildcard $(addprefix $(INTERCEPT)/modules/$1,.* _*)) \
		$(INTERCEPT_HEADERS) $(call objects,lib/plugin) | $(BUILD)/bin/dsutrace $(INTERCEPT_LIBRARY)
	$$(call say,MOD)
	$(Q)rm -f $$(@:.so=.absent)
	$(Q)CC='$(CC)' $(BUILD)/bin/dsutrace plugin -q -o $$(@D) $(INTERCEPT)/modules/$1.tpl -- \
		$$(filter %.c,$$^) -std=gnu11 $(filter-out -Wshadow,$(WARNINGS)) $(LDFLAGS) $$($1_FLAGS)

$(MODULE_FOLDER)/libdsutrace-module-$1.absent:
	@mkdir -p $$(@D) && rm -f $$(@:.absent=.so) && echo 'it needs $$($1_LACKS)' >$$@
	@echo "  The module $1 is left out: $$$$(cat $$@)."
endef
$(foreach name,$(MODULE_NAMES),$(eval $(call module_rules,$(name))))

$(BUILD)/tidy/$(INTERCEPT)/%.ok: HOST_CPPFLAGS += -I$(INTERCEPT)/include
$(BUILD)/tidy/$(INTERCEPT)/modules/%.ok: HOST_CPPFLAGS += -DDSU_MODULE='"module"'
