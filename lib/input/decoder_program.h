/* SPDX-License-Identifier: MIT */
/* Other tracers' libraries may crash on a damaged file, so each runs in a program of its own. */
#ifndef DSU_INPUT_DECODER_PROGRAM_H
#define DSU_INPUT_DECODER_PROGRAM_H

#include <sys/types.h>

/* Gives the path of @relative under the prefix of this program or library, or NULL. */
char *dsu_find_decoder_program(const char *relative);

/* The program gets the other end of *@socket as its standard input. This gives 0 or an errno. */
int dsu_start_decoder_program(char *const *argv, int *socket, pid_t *pid);
/* This ends the program, closes @socket and sets *@pid to 0, unless it is 0 already. */
void dsu_stop_decoder_program(int socket, pid_t *pid);

#endif
