/* CPython: recognises its binaries, and finds the layout of a process. */
#include "symbols/runtime/walker/python.h"

#include "symbols/runtime/interpreters.h"
#include "symbols/runtime/python/code.h"

#define FIRST_SELF_DESCRIBING 13
#define RELEASE_CANDIDATE 0xc
#define INTERPRETERS_MAX 1024

struct python_build {
	struct python_layout layout;
	struct python_offsets told; /* where in _PyRuntime the process tells each offset, or 0 */
	bool free_threaded;
};

/* How _PyRuntime starts from 3.13 on. */
struct debug_header {
	char cookie[8];
	uint64_t version, free_threaded;
};

struct python_binary {
	struct interpreter_binary base;
	const struct python_build *build;
	uint64_t runtime, code_type;
};

static const struct python_build builds[] = {
#include "symbols/runtime/python/layouts.inc"
};

/* The versions that lack Py_Version, newest first, each with a function that it brought. */
static const struct {
	unsigned int minor;
	const char *function;
} old_versions[] = {
	{ 10, "Py_NewRef" },
	{ 9, "PyCMethod_New" },
	{ 8, "PyCode_NewWithPosOnlyArgs" },
};

/* 0 for what is no release of Python 3.8 or later. */
static unsigned int find_minor(const struct elf_file *file)
{
	uint64_t address = elf_file_export(file, "Py_Version");
	uint32_t version;

	if (address) {
		if (!elf_file_copy_at(file, address, &version, sizeof(version)) ||
		    version >> 24 != 3 || (version >> 4 & 0xf) < RELEASE_CANDIDATE)
			return 0;
		return version >> 16 & 0xff;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(old_versions); i++)
		if (elf_file_export(file, old_versions[i].function))
			return old_versions[i].minor;
	return 0;
}

static const struct python_build *find_build(const struct elf_file *file, uint64_t runtime)
{
	unsigned int minor = find_minor(file);
	struct debug_header header = {};

	if (minor >= FIRST_SELF_DESCRIBING &&
	    (!elf_file_copy_at(file, runtime, &header, sizeof(header)) ||
	     memcmp(header.cookie, "xdebugpy", sizeof(header.cookie)) != 0))
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(builds); i++)
		if (builds[i].layout.minor == minor &&
		    builds[i].free_threaded == header.free_threaded)
			return &builds[i];
	return NULL;
}

static struct interpreter_binary *python_detect(const struct elf_file *file)
{
	struct python_binary *binary;

	if (!elf_file_export(file, "PyEval_EvalCode"))
		return NULL;
	binary = g_new0(struct python_binary, 1);
	binary->runtime = elf_file_export(file, "_PyRuntime");
	binary->code_type = elf_file_export(file, "PyCode_Type");
	if (binary->runtime && binary->code_type && file->header.e_ident[EI_CLASS] == ELFCLASS64)
		binary->build = find_build(file, binary->runtime);
	binary->base.supported = binary->build;
	return &binary->base;
}

/* A patch release or a build option may have moved a member. */
static bool take_told_offsets(struct process_memory *memory, const struct python_build *build,
			      struct python_layout *layout)
{
	uint16_t places[sizeof(struct python_offsets) / sizeof(uint16_t)];
	uint16_t offsets[G_N_ELEMENTS(places)];

	memcpy(places, &build->told, sizeof(places));
	memcpy(offsets, &layout->at, sizeof(offsets));
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		uint64_t told;

		if (!places[i])
			continue;
		if (!process_memory_read(memory, layout->runtime + places[i], &told,
					 sizeof(told)) ||
		    told > UINT16_MAX)
			return false;
		offsets[i] = told;
	}
	memcpy(&layout->at, offsets, sizeof(offsets));
	/* It does not tell where the version is. The walker can do without. */
	if (layout->at.code.size != build->layout.at.code.size)
		layout->at.code.version = 0;
	return true;
}

/* False also until the interpreter has started. An idle subinterpreter has no thread. */
static bool layout_fits(struct process_memory *memory, const struct python_layout *layout)
{
	const struct python_offsets *at = &layout->at;
	uint64_t link = layout->runtime + at->runtime.interpreters;

	if (process_memory_u64(memory, layout->code_type + at->type.basic_size) != at->code.size)
		return false;
	for (int i = 0; i < INTERPRETERS_MAX; i++) {
		uint64_t interpreter = process_memory_u64(memory, link), thread;

		if (!interpreter)
			break;
		thread = process_memory_u64(memory, interpreter + at->interpreter.threads);
		if (thread)
			return process_memory_u64(memory, thread + at->thread.interpreter) ==
			       interpreter;
		link = interpreter + at->interpreter.next;
	}
	return false;
}

static bool python_attach(struct interpreter_process *process)
{
	const struct python_binary *binary = (const struct python_binary *)process->binary;
	struct python_layout layout = binary->build->layout;

	layout.runtime = binary->runtime + process->bias;
	layout.code_type = binary->code_type + process->bias;
	if (!take_told_offsets(process->memory, binary->build, &layout) ||
	    !layout_fits(process->memory, &layout))
		return false;
	layout.code_dealloc =
		process_memory_u64(process->memory, layout.code_type + layout.at.type.dealloc);
	memcpy(process->entry.layout, &layout, sizeof(layout));
	return layout.code_dealloc;
}

const struct interpreter_ops python_interpreter = {
	.name = "python",
	.language = WALKER_PYTHON,
	.file_prefixes = (const char *const[]){ "python", "libpython", "platform-python", NULL },
	.detect = python_detect,
	.attach = python_attach,
	.read_code = python_read_code,
	.line = python_line,
};
