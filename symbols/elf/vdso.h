/* The vDSO is no file, but every process of our ABI maps the same one as we do. Loader threads. */
#pragma once

#include "symbols/elf/elf_file.h"

struct elf_file *vdso_open(void);
