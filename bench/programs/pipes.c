// SPDX-License-Identifier: MIT
/* pipes ROUNDS: two processes pass a byte to and fro, which makes calls, wake-ups and switches. */
#include <err.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int there[2], back[2];
	char byte = 0;
	pid_t child;

	if (argc != 2 || pipe(there) || pipe(back))
		errx(1, "usage: pipes ROUNDS");
	child = fork();
	if (child < 0)
		err(1, "fork");
	for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
		if (child ? write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1 :
			    read(there[0], &byte, 1) != 1 || write(back[1], &byte, 1) != 1)
			err(1, "pipe");
	}
	return 0;
}
