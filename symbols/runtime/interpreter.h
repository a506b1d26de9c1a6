/*
 * What is particular to one interpreter. interpreter_driver.c does the rest: it finds the
 * processes, caches their code, and merges the walker's frames with the native ones.
 *
 *   perf event -> BPF walker -> a record in the same ring -> paired with its sample
 *              -> functions from a cache, which a worker fills -> merged with the native frames
 *
 * A language adds four parts:
 *
 * - walker/LANG.h copies the frames at the sample, by the rules in walk.h. It compiles as BPF, and
 *   as C for tests and the fuzzer. Its row is in languages.h.
 * - LANG/ has a struct interpreter_ops, which recognises the binary, checks the layout, and reads
 *   names and lines. Its row is in interpreters.h.
 * - scripts/layouts/LANG.py generates the committed table of offsets, from headers or DWARF.
 * - machinery/LANG_machinery.c tells which native functions count as the script's. Its row is in
 *   machinery.c.
 *
 * `G_MESSAGES_DEBUG=all ktop --check` prints the verifier's log.
 *
 * Every value in a walker_frame, and all that is read from a process, is untrusted.
 */
#pragma once

#include "symbols/core/image.h"
#include "symbols/elf/elf_file.h"
#include "symbols/runtime/machinery/machinery.h"
#include "symbols/runtime/process_memory.h"
#include "symbols/runtime/walker/abi.h"

/* In bytes. The driver refuses code that has more. */
#define SCRIPT_NAME_MAX 1024
#define SCRIPT_FILE_MAX 4096
#define SCRIPT_LINES_MAX (1 << 20)

/* The start of what a language keeps about a binary, in one block from g_malloc(). */
struct interpreter_binary {
	struct runtime_binary base;	   /* the driver sets these four */
	const struct interpreter_ops *ops; /* its language */
	struct machinery *machinery;
	atomic_bool layout_fits; /* attach() has succeeded for some process */
	bool supported;		 /* false for a version or a build whose layout is unknown */
};

struct interpreter_process {
	const struct interpreter_binary *binary;
	struct process_memory *memory;
	uint64_t bias;		     /* turns the binary's addresses into the process's */
	struct walker_process entry; /* attach() fills in its layout */
};

/* A function of a script. The driver frees the members, also after a failure. */
struct script_code {
	char *name;	     /* qualified, as its language writes it */
	char *file;	     /* NULL if it has none */
	uint32_t first_line; /* 0 if unknown */
	GBytes *lines;	     /* whatever line() needs, or NULL */
};

/*
 * Frames that agree in `code`, `identity`, `detail`, their private flags and their text are taken
 * to run the same function, which is read once for each process. If they also agree in `position`
 * and `number`, they are on the same line.
 *
 * A frame that is only a marker has no function. With WALKER_FRAME_ENTRY it makes the frame before
 * it an entry, and its `native_sp` stands for that frame's.
 */
struct interpreter_ops {
	const char *name; /* "python" */
	enum walker_language language;

	/*
	 * How the names of its binaries usually start; ends with NULL. Such a file is looked at as
	 * soon as its process is sampled, and any other only when a sample has a frame in it.
	 */
	const char *const *file_prefixes;

	/* Of code in anonymous memory. NATIVE_OWN unless that is its own JIT's. */
	enum native_role generated_code;

	/* Worker threads, for every binary that is loaded. NULL unless it holds the interpreter. */
	struct interpreter_binary *(*detect)(const struct elf_file *file);

	/*
	 * Worker threads. Fills in the layout, and checks it against the live process. After a
	 * failure it is called again, ever more rarely: the interpreter may still be starting.
	 */
	bool (*attach)(struct interpreter_process *process);

	/*
	 * Collector thread; may be NULL. Names a function from the frame and its text alone. If it
	 * returns false, read_code() is asked.
	 */
	bool (*name_code)(const struct walker_frame *frame, struct script_code *code);

	/*
	 * Worker threads, up to a second after the sample; may be NULL. By then the code may be
	 * freed or the process gone, so it must check the frame's identity after reading. If it
	 * returns false, the frame is shown as unknown, and later samples ask again. For a forked
	 * child that has exited, `process` is its parent.
	 */
	bool (*read_code)(struct interpreter_process *process, const struct walker_frame *frame,
			  struct script_code *code);

	/*
	 * Collector thread. The frame's line, or 0 if it is unknown. Without this function, the
	 * position is the line.
	 */
	uint32_t (*line)(const struct script_code *code, const struct walker_frame *frame);
};
