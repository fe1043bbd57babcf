// SPDX-License-Identifier: MIT
/* Opens each of the texts, and then one that runs into unmapped memory within a character. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include "../../firmware/texts.h"

static void take(const char *text, int number)
{
	(void)number;
	open(text, O_RDONLY);
}

int main(void)
{
	static const unsigned char unended[] = { 'e', 'd', 'g', 'e', 0xe2, 0x82 };
	size_t page = sysconf(_SC_PAGESIZE);
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	each_text(take);
	munmap(pages + page, page);
	take(memcpy(pages + page - sizeof(unended), unended, sizeof(unended)), 0);
	return 0;
}
