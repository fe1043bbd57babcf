/* SPDX-License-Identifier: MIT */
/* Entries in the environment of LTTng's metadata that say what a trace leaves out on purpose. */
#ifndef DSU_CAPTURE_CTF_FLIGHT_H
#define DSU_CAPTURE_CTF_FLIGHT_H

/* The trace consists of a recorder's snapshots, so the packets that it lacks are no loss. */
#define DSU_CTF_FLIGHT "dsutrace_flight"
/* The recording went on after the last snapshot. */
#define DSU_CTF_SKIPS_END "dsutrace_skips_end"
/* A merge has numbered the packets anew, so they no longer show that the first are missing. */
#define DSU_CTF_SKIPS_START "dsutrace_skips_start"

#endif
