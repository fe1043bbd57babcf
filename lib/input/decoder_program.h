/* SPDX-License-Identifier: MIT */
/* Other tracers' libraries may crash on a damaged file, so each runs in a program of its own. */
#ifndef DSU_INPUT_DECODER_PROGRAM_H
#define DSU_INPUT_DECODER_PROGRAM_H

#include <sys/types.h>

/* Gives the path of @relative under the prefix of this program or library, or NULL. */
char *dsu_find_decoder_program(const char *relative);

/* The program gets the other end of *@socket as its standard input. This gives 0 or an errno. */
int dsu_start_decoder_program(char *const *argv, int *socket, pid_t *pid);

#endif
