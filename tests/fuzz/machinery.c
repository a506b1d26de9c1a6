/* The binary of an interpreter: its tables of functions, and which of these use which. */
#include "symbols/runtime/machinery/machinery.h"
#include "symbols/core/image.h"
#include "tests/fuzz/support/fuzz.h"

static const char *const languages[] = { "python", "php", "ruby", "perl" };

static void check_labels(const struct machinery *machinery)
{
	const GArray *labels = machinery_labels(machinery);
	uint64_t reached = 0;

	for (size_t i = 0; i < labels->len; i++) {
		const struct function_label *label =
			&g_array_index(labels, struct function_label, i);

		g_assert(reached <= label->start && label->start < label->end);
		g_assert(machinery_role(machinery, label->start) ==
			 machinery_role(machinery, label->end - 1));
		fuzz_touch_text(label->name ?: label->part);
		reached = label->end;
	}
}

void fuzz_one(const uint8_t *data, size_t size)
{
	SCOPED_ELF struct elf_file *file = fuzz_open_elf(data, size);

	for (size_t i = 0; file && i < G_N_ELEMENTS(languages); i++) {
		struct machinery *machinery = machinery_read(file, languages[i]);

		check_labels(machinery);
		machinery_free(machinery);
	}
}
