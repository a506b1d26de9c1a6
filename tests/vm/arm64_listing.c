/* Lists a file as arm64 code at address 0, a word a line, to be held against objdump. */
#include <elf.h>
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

#include "symbols/core/instruction_arm64.h"
#include "symbols/disasm/decoder.h"

int main(int argc, char **argv)
{
	g_autofree char *bytes = NULL;
	size_t size;

	if (argc != 2 || !g_file_get_contents(argv[1], &bytes, &size, NULL))
		return EXIT_FAILURE;
	for (size_t at = 0; at + WORD_SIZE <= size; at += WORD_SIZE) {
		const struct decoder_input input = { EM_AARCH64, (const uint8_t *)bytes + at,
						     size - at, .address = at };
		struct instruction instruction = decoder_read(&input);
		struct instruction_text text;

		decoder_format(&input, false, &text);
		printf("%d\t%d\t%" PRIx64 "\t%" PRIx32 "\t%s\t%s\n", instruction.flow,
		       instruction.reference, instruction.target,
		       word_clobbers(word_at(input.bytes)), text.mnemonic, text.operands);
	}
	return EXIT_SUCCESS;
}
