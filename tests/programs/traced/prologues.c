// SPDX-License-Identifier: MIT
#include <stdio.h>

/* Until NULL. */
extern long (*prologues[])(long);

int main(void)
{
	for (long (**function)(long) = prologues; *function; function++)
		printf("%ld %ld\n", (*function)(0), (*function)(5));
	return 0;
}
