// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <picotls.h>
#include "runtime.h"

int main(int argc, char **argv, char **envp);
void __libc_init_array(void);

void fw_boot(unsigned core)
{
	static char *arguments[] = { "firmware", NULL };
	void *tls = __builtin_alloca(_tls_size());

	_init_tls(tls);
	_set_tls(tls);
	if (core)
		fw_serve_jobs();
	fw_heap_init(fw_register_read(SIM_REG_MEMORY_END) - FW_MAIN_STACK -
		     (fw_cores() - 1) * FW_CORE_STACK);
	__libc_init_array();
	exit(main(1, arguments, &arguments[1]));
}
