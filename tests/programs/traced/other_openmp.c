// SPDX-License-Identifier: MIT
/* One parallel region, for Clang to build. */
#include <stdio.h>

int main(void)
{
	int threads = 0;

#pragma omp parallel num_threads(2) reduction(+ : threads)
	threads++;
	printf("%d\n", threads);
	return 0;
}
