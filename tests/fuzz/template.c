// SPDX-License-Identifier: MIT
/* A plugin's template, up to the C that is made from it. */
#include "fuzz.h"
#include "plugin/generate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct dsu_template template;

	if (fuzz_ok(dsu_template_read(&template, fuzz_file(data, size)))) {
		__autofree char *source = NULL;
		size_t length;
		FILE *out = open_memstream(&source, &length);

		dsu_generate_module(&template, out);
		fuzz_require(!fclose(out) && strlen(source) == length);
	}
	dsu_template_free(&template);
	return 0;
}
