# SPDX-License-Identifier: MIT
# make MPI_PACKAGE=NAME builds the module for another MPI than the system's default.

# Debian names its default mpi-c. Elsewhere each MPI has only its own name.
ifndef MPI_PACKAGE
MPI_PACKAGE := $(firstword $(shell for name in mpi-c ompi-c mpich; do pkg-config --exists $$name && echo $$name; done \
	2>/dev/null) mpi-c)
endif
MPI_CPPFLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(MPI_PACKAGE) 2>/dev/null))
mpi_LACKS := $(shell pkg-config --exists $(MPI_PACKAGE) 2>/dev/null || echo MPI, such as the package libopenmpi-dev)
mpi_FLAGS := -Ilib $(MPI_CPPFLAGS) -DXXH_INLINE_ALL -Wl,--no-undefined

UNBUILDABLE += $(if $(mpi_LACKS),$(INTERCEPT)/modules/mpi% tests/programs/mpi/% bench/programs/ping_pong.c)

$(MODULE_FOLDER)/libdsutrace-module-mpi.so: lib/base/table.c lib/base/table.h
$(BUILD)/tidy/$(INTERCEPT)/modules/mpi_%.ok $(BUILD)/tidy/tests/programs/mpi/%.ok \
	$(BUILD)/tidy/bench/programs/ping_pong.c.ok: HOST_CPPFLAGS += $(MPI_CPPFLAGS)
