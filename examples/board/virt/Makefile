# SPDX-License-Identifier: MIT
# make KIT=/usr/local/share/dsutrace/target OUT=FOLDER

DSU_PORT := port.h
include $(KIT)/dsutrace.mk

CFLAGS := -march=rv32imac -misa-spec=2.2 -mabi=ilp32 -O2 -g -Wall -Wextra -ffreestanding -nostdlib
SOURCES := entry.S board.c ../start.c ../scheduler.c ../firmware.c

$(OUT)/firmware.elf: $(SOURCES) $(DSU_SOURCES) $(wildcard *.h *.ld ../*.h ../*.ld)
	riscv64-unknown-elf-gcc $(CFLAGS) $(DSU_CFLAGS) -T memory.ld -T ../sections.ld -o $@ \
		$(SOURCES) $(DSU_SOURCES)
