// SPDX-License-Identifier: MIT
/* The macros that the code uses are in lib/intercept/include. */
#include "plugin/generate.h"

#include "catalog/catalog.h"

struct generator {
	const struct dsu_template *template;
	FILE *out;
};

static void put_place(const struct generator *self, unsigned int line)
{
	fprintf(self->out, "\n#line %u \"", line);
	for (const unsigned char *at = (const void *)self->template->path; *at; at++)
		fprintf(self->out, *at < ' ' || strchr("\"\\", *at) ? "\\%03o" : "%c", *at);
	fputs("\"\n", self->out);
}

/* A variable is known by the line that first names it. */
static unsigned int variable_of(const struct dsu_template *template, const char *name)
{
	dsu_vector_for_each(wrapper, &template->wrappers) {
		dsu_vector_for_each(statement, &wrapper->statements) {
			if (statement->kind >= DSU_SET_VAR && !strcmp(statement->name, name))
				return statement->line;
		}
	}
	return 0;
}

static void put_variables(const struct generator *self)
{
	dsu_vector_for_each(wrapper, &self->template->wrappers) {
		dsu_vector_for_each(statement, &wrapper->statements) {
			if (statement->kind >= DSU_SET_VAR &&
			    variable_of(self->template, statement->name) == statement->line)
				fprintf(self->out, "static double dsu_variable_%u;\n",
					statement->line);
		}
	}
}

static void put_sampling(const struct generator *self)
{
	fputs("\nstatic inline void dsu_take_samples(void)\n{", self->out);
	dsu_vector_for_each(code, &self->template->code) {
		if (!code->sampler)
			continue;
		put_place(self, code->line - 1);
		fprintf(self->out, "\tDSU_SAMPLE(%s, %s);", code->sampler, code->interval);
	}
	fputs("\n}\n", self->out);
}

static void put_parameters(const struct generator *self, const struct dsu_prototype *prototype,
			   const char *lead, size_t most)
{
	for (size_t i = 0; i < MIN(prototype->parameters.count, most); i++)
		fprintf(self->out, "%s%s", i ? ", " : lead, prototype->parameters.items[i]);
}

static bool has_parameter(const struct dsu_prototype *prototype, const char *name)
{
	dsu_vector_for_each(parameter, &prototype->parameters) {
		if (!strcmp(*parameter, name))
			return true;
	}
	return false;
}

/* The function's own span is the innermost, so that the template's states nest with it. */
static void put_call(const struct generator *self, const struct dsu_prototype *prototype)
{
	/* The second is EZTrace's. */
	static const char *const results[] = { "result", "ret" };
	const char *name = prototype->name;
	FILE *out = self->out;

	fprintf(out, "\tDSU_EMIT(\"%s__in\"", name);
	put_parameters(self, prototype, ", ", DSU_FIELDS_MAX);
	fprintf(out, "); %sDSU_REAL(dsu_wrap_%s, \"%s\")(",
		prototype->returns ? "__auto_type dsu_result = " : "", name, name);
	put_parameters(self, prototype, "", SIZE_MAX);
	fprintf(out, "%s);", prototype->is_variadic ? ", DSU_MORE(dsu_more)" : "");
	if (!prototype->returns) {
		fprintf(out, " DSU_EMIT(\"%s__out\");", name);
		return;
	}
	fputs(" { DSU_NAME_RESULT(result);", out);
	if (self->template->records_errno)
		fputs(" int error = result == (__typeof__(result))-1 ? errno : 0;", out);
	fprintf(out, " DSU_EMIT(\"%s__out\", result%s); }", name,
		self->template->records_errno ? ", error" : "");
	for (size_t i = 0; i < ARRAY_SIZE(results); i++) {
		if (!has_parameter(prototype, results[i]))
			fprintf(out, " DSU_NAME_RESULT(%s);", results[i]);
	}
}

static void put_state(const struct generator *self, const struct dsu_prototype *prototype,
		      const char *quoted)
{
	size_t length = strlen(prototype->name);
	/* Or each call would count twice. */
	bool is_own = !strncmp(quoted + 1, prototype->name, length) && quoted[1 + length] == '"';

	if (!is_own)
		fprintf(self->out, "\tDSU_EMIT(%s \"__in\");", quoted);
	put_call(self, prototype);
	if (!is_own)
		fprintf(self->out, " DSU_EMIT(%s \"__out\");", quoted);
}

static void put_statement(const struct generator *self, const struct dsu_prototype *prototype,
			  const struct dsu_statement *statement)
{
	FILE *out = self->out;

	put_place(self, statement->line);
	switch (statement->kind) {
	case DSU_CALL_FUNC:
		put_call(self, prototype);
		break;
	case DSU_RECORD_STATE:
		put_state(self, prototype, statement->name);
		break;
	case DSU_PUSH_STATE:
		fprintf(out, "\tDSU_PUSH_STATE(%s);", statement->name);
		break;
	case DSU_POP_STATE:
		fputs("\tdsu_pop_state();", out);
		break;
	case DSU_EVENT:
		fprintf(out, "\tDSU_EMIT(%s);", statement->name);
		break;
	default:
		fprintf(out,
			"\tDSU_RECORD_VALUE(%s, dsu_change_variable(&dsu_variable_%u, %d, %s(double)(%s)));",
			statement->name, variable_of(self->template, statement->name),
			statement->kind != DSU_SET_VAR, statement->kind == DSU_SUB_VAR ? "-" : "",
			statement->expression);
	}
}

/* What comes from the prototype stays on its line. */
static void put_wrapper(const struct generator *self, const struct dsu_wrapper *wrapper)
{
	const struct dsu_prototype *prototype = &wrapper->prototype;
	const char *name = prototype->name;
	FILE *out = self->out;

	put_place(self, wrapper->line);
	fprintf(out, "%s dsu_wrap_%s%s DSU_EXPORT_AS(\"%s\");", prototype->before + 1, name,
		prototype->after, name);
	fprintf(out, "%s dsu_wrap_%s%s {", prototype->before, name, prototype->after);
	if (prototype->is_variadic)
		fprintf(out, " DSU_TAKE_MORE(dsu_more, %s);",
			prototype->parameters.items[prototype->parameters.count - 1]);
	fputs(" dsu_take_samples();", out);
	dsu_vector_for_each(statement, &wrapper->statements)
		put_statement(self, prototype, statement);
	put_place(self, wrapper->line);
	if (!wrapper->calls)
		put_call(self, prototype);
	fputs(prototype->returns ? " return dsu_result;\n}" : "\n}", out);
}

void dsu_generate_module(const struct dsu_template *template, FILE *out)
{
	const struct generator self = { template, out };

	fprintf(out, "#include <dsutrace/template.h>\n\nDSU_DEFINE_MODULE(%s)\n",
		template->description);
	put_variables(&self);
	dsu_vector_for_each(code, &template->code) {
		put_place(&self, code->line);
		fputs(code->text, out);
	}
	put_sampling(&self);
	dsu_vector_for_each(wrapper, &template->wrappers)
		put_wrapper(&self, wrapper);
	fputc('\n', out);
}
