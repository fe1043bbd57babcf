# SPDX-License-Identifier: MIT
#
# Set DSU_PORT to your port's header, and include this file. Then add $(DSU_CFLAGS) to the
# compiler's flags, and $(DSU_SOURCES) to the sources. With -finstrument-functions add
# $(DSU_FUNCTION_SOURCES), and for <epapi.h> add $(EPAPI_SOURCES). With DSU_TRACE_DISABLE=1, the
# soft DSU and every tracepoint are compiled away.

DSU_KIT := $(dir $(lastword $(MAKEFILE_LIST)))
DSU_CFLAGS = -isystem $(DSU_KIT)include -DDSU_PORT='"$(abspath $(DSU_PORT))"' \
	$(if $(filter-out 0,$(DSU_TRACE_DISABLE)),-DDSU_TRACE_DISABLE)
DSU_SOURCES := $(DSU_KIT)dsu_soft.c
DSU_FUNCTION_SOURCES := $(DSU_KIT)dsu_functions.c
EPAPI_SOURCES := $(wildcard $(DSU_KIT)epapi/*.c)
