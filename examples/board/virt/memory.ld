/* SPDX-License-Identifier: MIT */
MEMORY
{
	flash (rx) : ORIGIN = 0x20000000, LENGTH = 32M
	ram (rw) : ORIGIN = 0x80000000, LENGTH = 16M
}
