/* An ELF file with Go's tables: its names, and the rules of its frames. */
#include "symbols/elf/go_pclntab.h"
#include "symbols/load/read_functions.h"
#include "symbols/runtime/runtime.h"
#include "symbols/unwind/go_frames.h"
#include "symbols/unwind/unwind_table.h"
#include "tests/fuzz/support/fuzz.h"

struct program {
	struct symtab *symtab;
	struct go_frames frames;
};

static void look_up(void *context, const struct pclntab_function *function)
{
	const uint64_t offsets[] = { 0, 1, function->size / 2, function->size - 1, function->size };
	struct program *program = context;

	for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++) {
		uint64_t address = function->start + offsets[i];
		const struct symbol *symbol = symtab_find(program->symtab, address);

		if (symbol) {
			g_assert(address - symbol->start < symbol->size);
			fuzz_touch_text(symtab_raw_name(program->symtab, symbol));
		}
		go_frames_rule(&program->frames, address, &(struct rule){});
	}
}

static void detect(const struct elf_file *file, const struct go_frames *frames)
{
	struct runtime_binary *binary =
		runtime_detect(file, &(struct unwind_table){ .go = *frames });

	if (binary)
		binary->free(binary);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct elf_file *file = fuzz_open_elf(data, size);
	struct program program = {};

	if (!file)
		return;
	program.symtab = functions_read_raw(file);
	go_frames_read(&program.frames, file);
	pclntab_read(file, look_up, &program);
	detect(file, &program.frames);
	go_frames_clear(&program.frames);
	symtab_free(program.symtab);
	elf_file_close(file);
}
