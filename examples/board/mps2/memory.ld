/* SPDX-License-Identifier: MIT */
MEMORY
{
	flash (rx) : ORIGIN = 0, LENGTH = 4M
	ram (rw) : ORIGIN = 0x21000000, LENGTH = 16M
}
