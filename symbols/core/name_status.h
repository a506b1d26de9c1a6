/* Why an address has no name. The user gets different advice for each reason. */
#pragma once

enum name_status {
	NAME_FOUND,
	NAME_LOADING,
	NAME_STRIPPED,	/* the file was read, and has no symbol there */
	NAME_FILE_GONE, /* no file that we can reach is the one that was mapped */
	NAME_FILE_DENIED,
	NAME_TOO_LARGE, /* its tables pass the limits of elf_file.h or symtab.h */
	NAME_NO_MEMORY, /* see symbol_memory.h */
	NAME_NO_MAPPING,
	NAME_NO_JIT_MAP,      /* code in anonymous memory, whose process writes no perf map */
	NAME_JIT_MAP_REFUSED, /* not a regular file of the process's owner, or too large */
	NAME_NOT_IN_JIT_MAP,
	NAME_KERNEL_HIDDEN,
	NAME_NOT_IN_KERNEL, /* the kernel's symbols were read, and none is there */
	NAME_OTHER_KERNEL,  /* no reachable file matches a recording's kernel */
	NAME_OUT_OF_REACH,  /* a guest's code, or the vDSO of another ABI */
	NAME_NOT_GIVEN,	    /* a profile from another tool has only its address */
	NAME_INTERPRETER,   /* as NAME_STRIPPED, in an interpreter's binary */
	NAME_CODE_UNREAD, /* a script's function was freed, or its process gone, before the read */

	/* Why an interpreter shows no script frames. */
	NAME_BPF_DENIED,      /* ktop lacks the right to load BPF */
	NAME_BPF_REFUSED,     /* the kernel does not take the program */
	NAME_RUNTIME_UNKNOWN, /* a version or a build whose layout is unknown */
	NAME_MEMORY_DENIED,
	NAME_STATUS_COUNT,
};
