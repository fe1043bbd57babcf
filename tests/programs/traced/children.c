// SPDX-License-Identifier: MIT
/* It forks as many children as its argument says, one after the other, and each writes once. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 1; left; left--) {
		if (!fork())
			_exit(write(STDOUT_FILENO, "", 0) != 0);
		wait(NULL);
	}
	return 0;
}
