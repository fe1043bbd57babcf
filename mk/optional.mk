# SPDX-License-Identifier: MIT
# What the build does without if a library or a compiler is missing.

# NAME_LACKS is empty if this machine has NAME, and else says what to install. Then NAME_FEATURE is left out.
OPTIONAL := otf2 libcgraph capstone mpi riscv
otf2_FEATURE := export --format otf2
libcgraph_FEATURE := taskgraph
capstone_FEATURE := record -f
mpi_FEATURE := record -t mpi
riscv_FEATURE := dsu-cc

unless_installed = $(shell $(PKG_CONFIG) --exists $1 2>/dev/null || echo '$2, such as the package $3')
otf2_LACKS := $(call unless_installed,otf2,OTF2,libopen-trace-format2-dev)
libcgraph_LACKS := $(call unless_installed,libcgraph,Graphviz,libgraphviz-dev)
capstone_LACKS := $(call unless_installed,capstone,Capstone,libcapstone-dev)
riscv_LACKS := $(shell riscv64-unknown-elf-gcc --specs=picolibc.specs -march=rv32imac -mabi=ilp32 -include picolibc.h \
	-E -x c /dev/null >/dev/null 2>&1 || echo 'the RISC-V compiler and picolibc, such as the packages' \
	'gcc-riscv64-unknown-elf and picolibc-riscv64-unknown-elf')

# These use the library, but for the one that is built in their place and gives the message.
otf2_SOURCES := lib/export/otf2_absent.c lib/export/otf2.c
libcgraph_SOURCES := $(addprefix firmware-sim/plan/,graph_absent.c graph_read.c dot.c)
capstone_SOURCES := lib/functions/x86_64_absent.c lib/functions/x86_64.c

OPTIONAL_PACKAGES := $(foreach name,otf2 libcgraph capstone,$(if $($(name)_LACKS),,$(name)))
UNUSED_SOURCES := $(foreach name,otf2 libcgraph capstone, \
	$(if $($(name)_LACKS),$(filter-out %_absent.c,$($(name)_SOURCES)),$(filter %_absent.c,$($(name)_SOURCES))))
LEFT_OUT = $(strip $(foreach name,$(OPTIONAL),$(if $($(name)_LACKS),$(name))))
say_left_out = $(foreach name,$(LEFT_OUT),echo '  $($(name)_FEATURE) is left out: it needs $($(name)_LACKS).' >&2;)

# This file changes when a library comes or goes, so that the programs are linked again.
CHOICE := $(BUILD)/obj/optional-packages
.PHONY: complete choose-again
ifneq ($(shell cat $(CHOICE) 2>/dev/null),$(strip with $(OPTIONAL_PACKAGES)))
$(CHOICE): choose-again
endif
$(CHOICE):
	$(Q)mkdir -p $(@D) && echo with $(OPTIONAL_PACKAGES) >$@

# The tests take every feature, and so do Debian's packages, through "make complete".
NEED_EVERY_FEATURE := complete check test test-packages sanitized tsan coverage soak fuzz fuzz-seeded bench lint
require_features = $(and $(LEFT_OUT),$(filter $(NEED_EVERY_FEATURE),$(MAKECMDGOALS)),$(shell $(say_left_out)) \
	$(error make $(MAKECMDGOALS) needs every feature; ./bootstrap all installs what they need))
complete: all
