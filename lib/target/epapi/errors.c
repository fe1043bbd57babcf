// SPDX-License-Identifier: MIT
#include <epapi.h>
#include <stddef.h>

static const char *const messages[] = {
	[-PAPI_OK] = "No error",
	[-PAPI_EINVAL] = "Invalid argument",
	[-PAPI_ENOMEM] = "All event sets are taken; destroy one, or raise EPAPI_SETS",
	[-PAPI_ECLOST] =
		"A narrow counter may have gone round; read more often, or count only cycles",
	[-PAPI_ENOEVNT] = "This core cannot count that event",
	[-PAPI_ECNFLCT] =
		"The counters cannot hold that event beside the set's others; count it in another run",
	[-PAPI_ENOTRUN] = "The event set is not counting",
	[-PAPI_EISRUN] = "An event set is counting; its thread must stop it first",
	[-PAPI_ENOEVST] = "There is no such event set",
	[-PAPI_ENOTPRESET] = "That is not the code of an event",
	[-PAPI_ENOCNTR] = "This core has no performance counters",
	[-PAPI_ENOINIT] = "Call ePAPI_library_init() first",
	[-PAPI_ENOCMP] = "The event set is empty",
	[-PAPI_ECOUNT] = "An event set holds at most 16 events",
};

char *ePAPI_strerror(int error)
{
	return error <= 0 && error >= PAPI_ECOUNT ? (char *)messages[-error] : NULL;
}
