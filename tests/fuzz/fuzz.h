/* SPDX-License-Identifier: MIT */
/* What the libFuzzer targets share. They run in the root of the tree. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "model/query.h"
#include "report/output.h"

#define FUZZ_SEEDS "tests/fuzz/seeds"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

__attribute__((noreturn)) void fuzz_fail(const char *file, int line, const char *what);

#define fuzz_require(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

/* Frees @err, and gives whether there was none. Input may be refused, but with a message. */
bool fuzz_ok(struct dsu_error *err);
/* For what cannot depend on the input. */
void fuzz_must(struct dsu_error *err);

/* @name in this process's scratch folder, with nothing there. The caller frees it. */
char *fuzz_path(const char *name);
/* The path of a file with these contents, which lasts until the next call. */
const char *fuzz_file(const void *data, size_t size);
/* A copy with a NUL behind it. The caller frees it. */
char *fuzz_text(const uint8_t *data, size_t size);

typedef struct dsu_error *fuzz_reader(struct dsu_reading *reading, struct dsu_output *out);

/* Calls @use with a new reading. False if @query cannot be opened. */
bool fuzz_read(const struct dsu_query *query, fuzz_reader *use);
/* This takes @query through every analysis and export. */
void fuzz_read_in_every_way(struct dsu_query query);

#endif
