# SPDX-License-Identifier: MIT
# make check: the quick tests. make test: all, also in the guest and under the sanitizers.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
PYTEST := cd tests && DSU_BUILD=$(BUILD) PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest -q
# The tests of one file run in turn, so they may share a fixture or run make in the build folder.
TEST_JOBS := 2
SIDE_BY_SIDE := -n $(TEST_JOBS) --dist loadfile
ON_THE_HOST := not guest and not slow
QUICK := $(ON_THE_HOST) and not lengthy

.PHONY: unit check test test-release test-packages test-debian-12 test-debian-13 sanitized

$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o $(ARCHIVE)
	$(call say,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--gc-sections -o $@ $^ -lcmocka $(HOST_LIBS)

unit: $(UNIT_TESTS)
	$(Q)for test in $^; do $$test >$$test.log 2>&1 || { cat $$test.log; exit 1; }; done
	$(Q)grep -H PASSED $(^:=.log)

check: unit examples
	$(Q)$(PYTEST) $(SIDE_BY_SIDE) -m '$(QUICK)' $(PYTEST_FLAGS)

# Exit status 1 means something here, so a sanitizer's finding gets another.
sanitized: export ASAN_OPTIONS := exitcode=99
sanitized: export LSAN_OPTIONS := suppressions=$(CURDIR)/tests/leaks.supp:print_suppressions=0
sanitized: export UBSAN_OPTIONS := exitcode=99:print_stacktrace=1
sanitized: export DSU_TEST_CFLAGS := $(SANITIZERS)
sanitized:
	$(Q)$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g $(SANITIZERS)' QUICK='$(ON_THE_HOST)' check

test: unit examples boards guest
	$(Q)$(PYTEST) $(SIDE_BY_SIDE) -m 'not release' $(PYTEST_FLAGS)
	$(Q)$(MAKE) sanitized

# These take a clone, so they test what is committed. They run in turn, since each needs the processors to itself.
test-release:
	$(Q)$(MAKE) test-packages
	$(Q)$(MAKE) test-debian-12
	$(Q)$(MAKE) test-debian-13

test-debian-12:
	$(Q)tests/release/fresh-root bookworm

test-debian-13:
	$(Q)tests/release/fresh-root trixie

test-packages: examples $(GUEST)/6.1/kmod/dsu_pcie.ko $(GUEST)/6.1/initramfs $(BUILD)/sysroot/arm64/fetched \
	$(addprefix $(GUEST)/5.10/,kmod/dsu_pcie.ko initramfs lender/lender.ko) $(GUEST)/6.1/lender/lender.ko
	$(Q)$(PYTEST) -m release $(PYTEST_FLAGS)

$(BUILD)/sysroot/%/fetched: tests/release/fetch-sysroot
	$(call say,GET)
	$(Q)$< $* $(@D) libelf-dev libdw-dev libxxhash-dev libpci-dev uuid-dev libjson-c-dev zlib1g-dev libiberty-dev \
		libtracefs-dev libtraceevent-dev linux-headers-$*
	$(Q)touch $@

.PHONY: bench
bench: examples $(TARGET_KIT) $(foreach series,6.1 6.12,$(addprefix $(GUEST)/$(series)/,kmod/dsu_pcie.ko initramfs))
	$(Q)DSU_BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) -B -m bench $(BENCH)
