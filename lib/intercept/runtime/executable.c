// SPDX-License-Identifier: MIT
/* Whether a program that is about to be executed will load the tracer, and can bear it. */
#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include "runtime.h"

/* The kernel reads so much of a script's first line, and follows so many interpreters. */
#define FIRST_LINE_MAX 256
#define INTERPRETERS_MAX 5
#define LOADER_NAME "ld-linux-x86-64.so.2"

struct examination {
	const char *path;
	struct dsu_prognosis prognosis;
	/* The path of a script's interpreter, or of a program's loader, is kept here. */
	char text[FIRST_LINE_MAX + 1];
};

static bool names_loader(const char *path)
{
	size_t length = dsu_text_length(path);

	return length >= sizeof(LOADER_NAME) - 1 &&
	       dsu_after(path + length - (sizeof(LOADER_NAME) - 1), LOADER_NAME);
}

/* The loader then ignores LD_PRELOAD, unless the system does not honour the file's rights. */
static bool may_gain_rights(long fd)
{
	struct stat st = { 0 };

	if (dsu_syscall(SYS_fstat, fd, &st))
		return false;
	return (st.st_mode & S_ISUID ? st.st_uid : dsu_syscall(SYS_geteuid)) !=
		       dsu_syscall(SYS_getuid) ||
	       (st.st_mode & S_ISGID ? st.st_gid : dsu_syscall(SYS_getegid)) !=
		       dsu_syscall(SYS_getgid) ||
	       dsu_syscall(SYS_fgetxattr, fd, "security.capability") > 0;
}

/* False if the program has no loader. */
static bool read_loader(struct examination *job, long fd, const Elf64_Ehdr *header)
{
	for (unsigned int i = 0; i < header->e_phnum; i++) {
		Elf64_Phdr segment = { 0 };
		long size;

		if (dsu_syscall(SYS_pread64, fd, &segment, sizeof(segment),
				header->e_phoff + i * sizeof(segment)) != sizeof(segment))
			break;
		if (segment.p_type != PT_INTERP)
			continue;
		size = dsu_syscall(SYS_pread64, fd, job->text, FIRST_LINE_MAX, segment.p_offset);
		job->text[MAX(size, 0)] = '\0';
		return true;
	}
	return false;
}

static struct dsu_prognosis examine_elf(struct examination *job, long fd, const Elf64_Ehdr *header)
{
	bool is_loader = names_loader(job->path);
	struct dsu_prognosis prognosis = { 0 };
	struct stat loader = { 0 };

	if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != EM_X86_64)
		return (struct dsu_prognosis){ "it is no x86-64 program", true, false };
	if (!is_loader && !read_loader(job, fd, header))
		return (struct dsu_prognosis){ .doubt = "it is linked statically" };
	if (!is_loader && !names_loader(job->text))
		return (struct dsu_prognosis){ "its C library is not glibc", true, false };
	if (may_gain_rights(fd))
		prognosis.doubt = "it is set-user-ID or has other rights than its caller";
	prognosis.has_our_loader =
		!dsu_syscall(SYS_stat, is_loader ? job->path : job->text, &loader) &&
		loader.st_size == dsu_inheritance->loader_size &&
		loader.st_mtime == dsu_inheritance->loader_modified;
	return prognosis;
}

static void take_interpreter(struct examination *job, const char *line)
{
	char *to = job->text;

	while (*line == ' ' || *line == '\t')
		line++;
	while (*line && *line != ' ' && *line != '\t' && *line != '\n')
		*to++ = *line++;
	*to = '\0';
	job->path = job->text;
}

/* Gives whether the file is a script, whose interpreter is to be examined next. */
static bool examine_file(struct examination *job, long fd)
{
	union {
		Elf64_Ehdr elf;
		char text[FIRST_LINE_MAX + 1];
	} start;
	long size = dsu_syscall(SYS_pread64, fd, &start, FIRST_LINE_MAX, 0);

	start.text[MAX(size, 0)] = '\0';
	if (dsu_after(start.text, "#!")) {
		take_interpreter(job, start.text + 2);
		return true;
	}
	if (size >= (long)sizeof(start.elf) && dsu_after(start.text, ELFMAG))
		job->prognosis = examine_elf(job, fd, &start.elf);
	return false;
}

static long examine(void *context)
{
	struct examination *job = context;
	bool is_script = true;

	for (int i = 0; is_script && i < INTERPRETERS_MAX; i++) {
		long fd = dsu_syscall(SYS_open, job->path,
				      O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

		if (fd < 0)
			return fd;
		is_script = examine_file(job, fd);
		dsu_syscall(SYS_close, fd);
	}
	return 0;
}

struct dsu_prognosis dsu_examine_program(const char *path)
{
	struct examination job;

	job.path = path;
	job.prognosis = (struct dsu_prognosis){ .doubt = "it did not load the tracer" };
	dsu_with_descriptors(examine, &job);
	return job.prognosis;
}
