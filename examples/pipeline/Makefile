# SPDX-License-Identifier: MIT
# Needs dsutrace's programs in PATH, and its libraries in pkg-config's.

.DELETE_ON_ERROR:
.PHONY: all
all: firmware.elf host

graph.h: graph.dot
	dsutrace taskgraph -o $@ $<

channels.h: plan.yaml
	dsutrace bandwidth -o $@ $<

firmware.elf: firmware.c outline.h graph.h channels.h
	dsu-cc -O2 -Wall -Wextra -o $@ $<

host: host.c outline.h
	$(CC) -O2 -Wall -Wextra -o $@ $< $$(pkg-config --cflags --libs dsutrace)
