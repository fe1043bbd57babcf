# SPDX-License-Identifier: MIT
# Looking for faults: fuzzing, ThreadSanitizer, the soak and coverage. See docs/testing.md.

FUZZ_TARGETS ?= $(notdir $(wildcard tests/fuzz/seeds/*))
FUZZ_SECONDS ?= 600
SOAK_SECONDS ?= 1800

# Clang's pointer-overflow check takes the NULL + 0 of every empty vector for a fault; GCC's runs in
# make sanitized. The stack's depth varies from run to run, and would steer a seeded run.
FUZZ_CFLAGS := -O1 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link \
	-fno-sanitize=pointer-overflow -fno-sanitize-coverage=stack-depth
FUZZERS := $(FUZZ_TARGETS:%=$(BUILD)/fuzz/tests/fuzz/%)

.PHONY: fuzzers fuzz fuzz-seeded fuzz-seeds tsan soak coverage

$(BUILD)/tests/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/tests/fuzz/fuzz.o $(ARCHIVE)
	$(call say,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -Wl,--gc-sections -o $@ $^ $(HOST_LIBS)

fuzzers:
	$(Q)$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_CFLAGS)' $(FUZZERS)

fuzz: fuzzers
	$(Q)for fuzzer in $(FUZZERS); do tests/fuzz/run $$fuzzer $(FUZZ_SECONDS) || exit; done

fuzz-seeded: fuzzers
	$(Q)for fuzzer in $(FUZZERS); do tests/fuzz/run $$fuzzer seeded || exit; done

fuzz-seeds: all
	$(Q)DSU_BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) -B tests/fuzz/make_seeds.py

soak: all
	$(Q)export DSU_SOAK_SECONDS=$(SOAK_SECONDS) && $(PYTEST) -s soak.py
