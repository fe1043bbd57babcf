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

$(BUILD)/tests/fuzz/capture: $(BUILD)/obj/tests/fuzz/mutate_capture.o
$(BUILD)/tests/fuzz/capture $(BUILD)/tests/fuzz/ftrace: $(BUILD)/obj/tests/fuzz/readers.o
$(BUILD)/tests/fuzz/wire $(BUILD)/tests/fuzz/board: $(BUILD)/obj/tests/fuzz/recording.o
$(BUILD)/tests/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/tests/fuzz/fuzz.o $(ARCHIVE)
	$(call say,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -Wl,--gc-sections,--wrap=clock_gettime,--wrap=usleep \
		-o $@ $(filter %.o,$^) $(ARCHIVE) $(HOST_LIBS)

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

# The simulator, the library's queues, the timeline's worker and the viewer's server.
THREADED_TESTS := soak.py test_capture.py test_queues.py::test_the_librarys_queues_and_dma \
	test_queues.py::test_every_operation_is_a_span_in_the_library_and_the_runtime \
	test_recording.py test_speed_paths.py test_switching.py test_view_server.py
TSAN_REPORTS := $(abspath $(BUILD))/tsan/reports

# Reports go to files, since the tests kill some programs and expect others to fail. -Wno-tsan is for
# a fence against a board, which is no thread. A forked child starts LTTng's threads anew.
tsan: export TSAN_OPTIONS := log_path=$(TSAN_REPORTS)/report:die_after_fork=0
tsan: export DSU_TEST_CFLAGS := -fsanitize=thread
tsan: export DSU_SOAK_SECONDS := 10
tsan:
	$(Q)rm -rf $(TSAN_REPORTS) && mkdir -p -m 1777 $(TSAN_REPORTS)
	$(Q)$(MAKE) BUILD=$(BUILD)/tsan CFLAGS='-O1 -g -fsanitize=thread -Wno-tsan' QUICK='$(ON_THE_HOST)' \
		PYTEST_FLAGS='$(THREADED_TESTS) $(PYTEST_FLAGS)' check; \
		status=$$?; ! grep -rh '' $(TSAN_REPORTS) && exit $$status

# Firmware is not measured, so lib/target is left out.
coverage: export DSU_TEST_CFLAGS := --coverage
coverage:
	$(Q)mkdir -p $(BUILD)/coverage && find $(BUILD)/coverage -name '*.gcda' -delete
	$(Q)$(MAKE) BUILD=$(BUILD)/coverage CFLAGS='-O1 -g --coverage -fprofile-update=atomic' \
		QUICK='$(ON_THE_HOST)' check; \
		status=$$?; gcovr --filter lib/ --txt $(BUILD)/coverage/lines.txt --print-summary \
		$(BUILD)/coverage/obj && exit $$status
