# SPDX-License-Identifier: MIT
#
# Set DSU_PORT to your port's header, and include this file. Then add $(DSU_CFLAGS) to the
# compiler's flags, and $(DSU_SOURCES) to the sources.

DSU_KIT := $(dir $(lastword $(MAKEFILE_LIST)))
DSU_CFLAGS = -isystem $(DSU_KIT)include -DDSU_PORT='"$(abspath $(DSU_PORT))"'
DSU_SOURCES := $(DSU_KIT)dsu_soft.c
