// SPDX-License-Identifier: MIT
/* Strings and names that could be taken for something other than text. Also builds for the host. */
#include <dsutrace/tracepoint.h>
#include <stddef.h>

DSU_DECLARE_TRACEPOINT(stream, event,
		       (DSU_STRING_FIELD(const char *, string), DSU_DEC_FIELD(int, integer),
			DSU_HEX_FIELD(void *, align), DSU_FLOAT_FIELD(double, _clock)))

int main(void)
{
	static const char *const texts[] = {
		"\"quoted\" \\ 'too'",
		"two\nlines\r\t",
		"<script>&amp;\x1b[2J",
		"bad \xff\xc3(",
		"é€",
		"",
		NULL,
	};

	for (int i = 0; i < 7; i++)
		dsu_tracepoint(stream, event, texts[i], i, NULL, i ? i : __builtin_nan(""));
	return 0;
}
