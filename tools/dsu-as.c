// SPDX-License-Identifier: MIT
/*
 * What gcc runs as its assembler under "dsu-cc --trace-functions". It puts a site at the entry and at
 * each exit of the compiler's functions, and hands the text to the real assembler. With -dp the
 * compiler names each instruction's pattern, which tells a tail call from any other jump.
 */
#include <dsutrace/tracepoint/catalog.h>
#include <dsutrace/tracepoint/window.h>
#include <err.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include "catalog/function_sites.h"

#define ASSEMBLER "riscv64-unknown-elf-as"
#define EXITS "@(simple_return*|sibcall*|gpr_restore|riscv_[msu]ret)"
#define FILE_NUMBER_MAX 1000000

struct site {
	bool is_exit;
	/* A register that is free there. */
	const char *scratch;
};

struct rewriter {
	FILE *out;
	/* Quoted names, by their number in .file and .loc. Number 0 is the source file. */
	dsu_strings files;
	unsigned long file, line;
	/* The function at hand. Labels are numbered on from one to the next. */
	char name[DSU_FUNCTION_NAME_MAX + 1];
	DSU_VECTOR(struct site) sites;
	size_t sites_before;
};

static void must(bool stored)
{
	if (!stored)
		errx(EXIT_FAILURE, "out of memory");
}

static bool matches(const char *pattern, const char *text)
{
	return !fnmatch(pattern, text, FNM_EXTMATCH);
}

/* As in "\tret\t\t# 25\t[c=0 l=4]  simple_return". NULL unless it is the compiler's instruction. */
static const char *pattern_of(const char *line)
{
	const char *costs = *line == '\t' && line[1] != '.' ? strstr(line, "\t[c=") : NULL;

	return costs ? strrchr(costs, ' ') + 1 : NULL;
}

static void follow_location(struct rewriter *self, const char *line)
{
	const char *quoted = strchr(line, '"');
	unsigned long number;
	char *end;

	if (!strncmp(line, "\t.loc ", 6)) {
		self->file = strtoul(line + 6, &end, 10);
		self->line = strtoul(end, NULL, 10);
	} else if (quoted && !strncmp(line, "\t.file", 6)) {
		number = strtoul(line + 6, &end, 10);
		/* ".file 0" has a folder before the name. */
		if ((!number && end != line + 6) || number > FILE_NUMBER_MAX)
			return;
		while (self->files.count <= number)
			must(dsu_vector_push(&self->files, "\"\""));
		self->files.items[number] = quoted;
	}
}

static void declare(const struct rewriter *self, const char *edge)
{
	fprintf(self->out,
		".ifndef dsu_tracepoint.%1$s.%2$s%3$s\n"
		".pushsection " DSU__SECTION_IDS
		", \"G\", %%nobits, dsu_declaration.%1$s.%2$s%3$s, comdat\n"
		".globl dsu_tracepoint.%1$s.%2$s%3$s\n"
		"dsu_tracepoint.%1$s.%2$s%3$s: .skip %4$d\n"
		".section " DSU__SECTION_TRACEPOINTS
		", \"G\", %%progbits, dsu_declaration.%1$s.%2$s%3$s, comdat\n"
		".Ldsu_tracepoint%6$zu: .2byte .Ldsu_tracepoint%6$zu_end - .Ldsu_tracepoint%6$zu, %5$d\n"
		".4byte dsu_tracepoint.%1$s.%2$s%3$s\n"
		".asciz \"%1$s:%2$s%3$s\"\n"
		".byte 0\n"
		".Ldsu_tracepoint%6$zu_end: .popsection\n"
		".endif\n",
		DSU_FUNCTION_PROVIDER, self->name, edge, DSU__ID_SLOT, DSU__ENTRY_TRACEPOINT,
		self->sites_before + self->sites.count);
}

static const char *edge_of(struct site site)
{
	return site.is_exit ? "__out" : "__in";
}

/* The same as <dsutrace/tracepoint/fifo.h> makes. */
static void put_site(struct rewriter *self, struct site site)
{
	declare(self, edge_of(site));
	fprintf(self->out,
		".Ldsu_function%1$zu: .insn j 0x37, x0, .Ldsu_function%1$zu_on\n"
		".Ldsu_function%1$zu_back:\n"
		".pushsection " DSU__SECTION_SITES ", \"o?\", %%progbits, .Ldsu_function%1$zu\n"
		".Ldsu_function%1$zu_entry:\n"
		".2byte .Ldsu_function%1$zu_end - .Ldsu_function%1$zu_entry, %2$d\n"
		".4byte dsu_tracepoint." DSU_FUNCTION_PROVIDER
		".%3$s%4$s, .Ldsu_function%1$zu, 0, %5$lu\n"
		".byte 0x37, 0x6f\n"
		".asciz %6$s\n"
		".Ldsu_function%1$zu_end: .popsection\n",
		self->sites_before + self->sites.count, DSU__ENTRY_SITE, self->name, edge_of(site),
		self->line,
		self->file < self->files.count ? self->files.items[self->file] : "\"\"");
	must(dsu_vector_push(&self->sites, site));
}

/* Behind the function, where they take no room in the cache while they are off. */
static void put_bodies(struct rewriter *self, bool is_handler)
{
	dsu_vector_for_each(site, &self->sites) {
		fprintf(self->out,
			".Ldsu_function%1$zu_on: %2$s\n"
			".option push; .option norelax\n"
			"lui %3$s, %%hi(dsu_tracepoint." DSU_FUNCTION_PROVIDER ".%4$s%5$s)\n"
			".option pop\n"
			"sw %3$s, %6$d(zero); %7$s\n"
			"j .Ldsu_function%1$zu_back\n",
			self->sites_before++, is_handler ? "addi sp, sp, -16; sw t1, (sp)" : "",
			site->scratch, self->name, edge_of(*site), DSU__PORT_ONLY,
			is_handler ? "lw t1, (sp); addi sp, sp, 16" : "");
	}
	self->sites.count = 0;
}

/* The entry's site comes before the first instruction, and before any label that a loop jumps to. */
static bool begins_body(const char *line)
{
	return pattern_of(line) || matches("@(.L+([0-9]):|*#APP)", line);
}

/* From the line after its label, up to its .size. */
static void put_function(struct rewriter *self, const char *const *lines, size_t count)
{
	bool has_code = false, is_handler = false;

	for (size_t i = 0; i < count; i++) {
		const char *pattern = pattern_of(lines[i]);

		/* A naked function has only the user's assembly, and may have no free register. */
		has_code |= pattern && !matches("?(*)nop*", pattern);
		is_handler |= pattern && matches("riscv_[msu]ret", pattern);
	}
	for (size_t i = 0; i < count; i++) {
		const char *pattern = pattern_of(lines[i]);

		follow_location(self, lines[i]);
		if (has_code && !self->sites.count && begins_body(lines[i]))
			put_site(self, (struct site){ false, "t1" });
		if (has_code && pattern && matches(EXITS, pattern))
			put_site(self,
				 (struct site){ true,
						matches("\tjr\tt1*", lines[i]) ? "t3" : "t1" });
		if (!strcmp(lines[i], "\t.cfi_endproc")) {
			put_bodies(self, is_handler);
			has_code = false;
		}
		fprintf(self->out, "%s\n", lines[i]);
	}
	put_bodies(self, is_handler);
}

/* If the first line is a function's label, the number of lines between that and its .size. */
static size_t function_length(const char *const *lines, size_t count)
{
	size_t length = strlen(*lines) - 1;

	for (size_t i = 1; i < count; i++) {
		if (!strncmp(lines[i], "\t.size\t", 7) && !strncmp(lines[i] + 7, *lines, length) &&
		    lines[i][7 + length] == ',')
			return i - 1;
	}
	return 0;
}

static void rewrite(char *text, FILE *out)
{
	struct rewriter self = { .out = out };
	dsu_strings lines = { 0 };

	for (const char *line; (line = strsep(&text, "\n"));)
		must(dsu_vector_push(&lines, line));
	for (size_t i = 0; i < lines.count; i++) {
		const char *line = lines.items[i];
		size_t length;

		follow_location(&self, line);
		fprintf(out, "%s\n", line);
		if (!i || !matches("?*:", line) ||
		    !matches("\t.type\t*, @function", lines.items[i - 1]))
			continue;
		length = function_length(lines.items + i, lines.count - i);

		__autofree char *symbol = strndup(line, strlen(line) - 1);

		must(symbol);
		dsu_function_site_name(self.name, symbol);
		put_function(&self, lines.items + i + 1, length);
		i += length;
	}
	free(lines.items);
	free(self.files.items);
	free(self.sites.items);
}

int main(int argc, char **argv)
{
	/* The input comes last; with -pipe, the output does. */
	bool is_piped = argc < 3 || !strcmp(argv[argc - 2], "-o") || !strcmp(argv[argc - 1], "-");
	const char *path = is_piped ? "/dev/stdin" : argv[argc - 1];
	FILE *in = fopen(path, "re"), *out = fdopen(memfd_create("sites", MFD_CLOEXEC), "w");
	char *text = NULL;
	size_t room = 0;

	if (!in || !out)
		err(EXIT_FAILURE, "%s", path);
	/* A file that people have written stays as it is, and keeps its name in messages. */
	if (getdelim(&text, &room, '\0', in) > 0 && (is_piped || strstr(text, "\t[c="))) {
		rewrite(text, out);
		if (fseek(out, 0, SEEK_SET) || dup2(fileno(out), STDIN_FILENO) < 0)
			err(EXIT_FAILURE, "%s: cannot keep its new text", path);
		argv[argc - !is_piped] = NULL;
	}
	argv[0] = ASSEMBLER;
	execvp(ASSEMBLER, argv);
	err(EXIT_FAILURE, ASSEMBLER);
}
