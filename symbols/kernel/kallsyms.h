/* Reads the kernel's functions from a file in the form of /proc/kallsyms. Loader threads. */
#pragma once

#include "symbols/symtab.h"

/* The table is empty where the file cannot be read or hides its addresses. */
struct symtab *kallsyms_read(const char *path);
