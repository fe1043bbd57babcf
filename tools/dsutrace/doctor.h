/* SPDX-License-Identifier: MIT */
/* What the checks of "dsutrace doctor" share. */
#ifndef DSU_TOOLS_DOCTOR_H
#define DSU_TOOLS_DOCTOR_H

#include "base/base.h"

/* Prints a finding, which is a problem unless @remedy is NULL. */
__printf(2, 3) void dsu_doctor_verdict(const char *remedy, const char *format, ...);
/* Prints a limit that is no problem in itself. @remedy may be NULL. */
__printf(2, 3) void dsu_doctor_note(const char *remedy, const char *format, ...);

bool dsu_module_is_loaded(const char *name);
/* Runs @command without output, and with the shell's search of the PATH. */
bool dsu_command_succeeds(const char *command);

/* These are in doctor_kernel.c. */
void dsu_doctor_check_secure_boot(void);
void dsu_doctor_check_kernel_events(void);

#endif
