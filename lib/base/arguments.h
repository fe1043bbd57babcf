/* SPDX-License-Identifier: MIT */
#ifndef DSU_BASE_ARGUMENTS_H
#define DSU_BASE_ARGUMENTS_H

#include <argp.h>

/* As argp_parse(), with -h for --help. It exits if the arguments cannot be parsed. */
void dsu_parse_arguments(const struct argp *argp, int argc, char **argv, unsigned int flags,
			 void *input);

#endif
