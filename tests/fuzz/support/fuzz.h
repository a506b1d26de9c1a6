/* What the fuzz targets share. Each is a program with its own fuzz_one(). Main thread. */
#pragma once

#include <glib.h>

#include "mmap_ring/record.h"
#include "symbols/elf/elf_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerInitialize(int *argc, char ***argv);

void fuzz_one(const uint8_t *data, size_t size);

/* The target's own folder, which `make fuzz` empties before each run. */
const char *fuzz_folder(void);

/* Writes a file in that folder. The caller frees its path. */
char *fuzz_put_file(const char *name, const void *bytes, size_t size);

/* A descriptor of a file in memory. */
int fuzz_open(const void *bytes, size_t size);

/* Read from a descriptor, so that each section is a block of its own for ASan to guard. */
struct elf_file *fuzz_open_elf(const void *bytes, size_t size);

/* Reads every byte, so that ASan checks a pointer that a parser has handed out. */
void fuzz_touch(const void *bytes, size_t size);
void fuzz_touch_text(const char *text);
void fuzz_touch_record(const struct record *record, unsigned int registers);

/* Runs ktop in batch mode on the bytes as its --input. `flags` are split at spaces. */
void fuzz_report(const char *flags, const void *bytes, size_t size);

/* The same for a pprof or folded file, with flags that its size chooses. */
void fuzz_profile(const uint8_t *bytes, size_t size);

/* Reads the settings from a command line, and prints those that it can. */
void fuzz_settings(char **argv);

/* Follows a JIT's file as it grows, and looks up what it tells of. */
void fuzz_jit(bool is_dump, const uint8_t *bytes, size_t size);
