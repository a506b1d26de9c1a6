#include "symbols/disasm/newer_arm64.h"

#include <glib.h>
#include <inttypes.h>

#include "symbols/core/instruction_arm64.h"

#define HINT(number) UINT32_MAX, 0xd503201f | (number) << 5

/*
 * Capitals are filled in. In a mnemonic: A and R for acquire and release, S for a small size, O for
 * the operation and K for the key. In operands: D and N are registers of 64 bits, and P and Q the
 * same where 31 is sp; T and V have the size of the access, and U and W follow them; E is D in
 * 32 bits; I and C are constants. The first row that matches holds.
 */
static const struct form {
	uint32_t mask;
	uint32_t value;
	const char *mnemonic;
	const char *operands;
} forms[] = {
	{ HINT(6), "dgh", "" },
	{ HINT(7), "xpaclri", "" },
	{ HINT(8), "pacia1716", "" },
	{ HINT(10), "pacib1716", "" },
	{ HINT(12), "autia1716", "" },
	{ HINT(14), "autib1716", "" },
	{ HINT(16), "esb", "" },
	{ HINT(20), "csdb", "" },
	{ HINT(24), "paciaz", "" },
	{ HINT(25), "paciasp", "" },
	{ HINT(26), "pacibz", "" },
	{ HINT(27), "pacibsp", "" },
	{ HINT(28), "autiaz", "" },
	{ HINT(29), "autiasp", "" },
	{ HINT(30), "autibz", "" },
	{ HINT(31), "autibsp", "" },
	{ HINT(32), "bti", "" },
	{ HINT(34), "bti", "c" },
	{ HINT(36), "bti", "j" },
	{ HINT(38), "bti", "jc" },
	{ 0xffffffff, 0xd50330ff, "sb", "" },
	{ 0xffff0000, 0x00000000, "udf", "I" },
	/* capstone has movz and movn, which leave the reader to work out the constant. */
	{ 0xbf800000, 0x92800000, "mov", "D, C" },
	{ 0xbfc00000, 0x12800000, "mov", "E, C" },

	{ 0xfffffbff, 0xd65f0bff, "retaK", "" },
	{ 0xfffffbff, 0xd69f0bff, "eretaK", "" },
	{ 0xfffff81f, 0xd61f081f, "braKz", "N" },
	{ 0xfffff81f, 0xd63f081f, "blraKz", "N" },
	{ 0xfffff800, 0xd71f0800, "braK", "N, P" },
	{ 0xfffff800, 0xd73f0800, "blraK", "N, P" },
	{ 0xfffff800, 0xdac10000, "paciK", "D, Q" },
	{ 0xfffff800, 0xdac10800, "pacdK", "D, Q" },
	{ 0xfffff800, 0xdac11000, "autiK", "D, Q" },
	{ 0xfffff800, 0xdac11800, "autdK", "D, Q" },
	{ 0xfffffbe0, 0xdac123e0, "pacizK", "D" },
	{ 0xfffffbe0, 0xdac12be0, "pacdzK", "D" },
	{ 0xfffffbe0, 0xdac133e0, "autizK", "D" },
	{ 0xfffffbe0, 0xdac13be0, "autdzK", "D" },
	{ 0xffffffe0, 0xdac143e0, "xpaci", "D" },
	{ 0xffffffe0, 0xdac147e0, "xpacd", "D" },

	{ 0x3fa07c00, 0x08a07c00, "casARS", "V, T, [Q]" },
	{ 0xbfa17c01, 0x08207c00, "caspAR", "V, W, T, U, [Q]" },
	{ 0x3ffffc00, 0x38bfc000, "ldaprS", "T, [Q]" },
	{ 0x3f20fc00, 0x38208000, "swpARS", "V, T, [Q]" },
	{ 0x3fa08c1f, 0x3820001f, "stORS", "V, [Q]" },
	{ 0x3f208c00, 0x38200000, "ldOARS", "V, T, [Q]" },
};

static void append_register(GString *out, char width, unsigned int number, bool may_be_sp)
{
	if (number < WORD_SP)
		g_string_append_printf(out, "%c%u", width, number);
	else if (may_be_sp)
		g_string_append(out, "sp");
	else
		g_string_append_printf(out, "%czr", width);
}

static void append_moved(GString *out, uint32_t word)
{
	uint64_t value = (uint64_t)word_field(word, 5, 16) << 16 * word_field(word, 21, 2);

	if (!word_field(word, 30, 1))
		value = word >> 31 ? ~value : (uint32_t)~value;
	g_string_append_printf(out, value < 10 ? "#%" PRIu64 : "#%#" PRIx64, value);
}

static void append_operands(GString *out, const char *pattern, uint32_t word)
{
	/* A pair has its size in one bit. */
	char width = word >> 30 == (strchr(pattern, 'U') ? 1 : 3) ? 'x' : 'w';

	for (const char *at = pattern; *at; at++) {
		if (*at == 'D' || *at == 'P')
			append_register(out, 'x', WORD_RD(word), *at == 'P');
		else if (*at == 'N' || *at == 'Q')
			append_register(out, 'x', WORD_RN(word), *at == 'Q');
		else if (*at == 'T' || *at == 'U')
			append_register(out, width, WORD_RD(word) + (*at == 'U'), false);
		else if (*at == 'V' || *at == 'W')
			append_register(out, width, WORD_RM(word) + (*at == 'W'), false);
		else if (*at == 'E')
			append_register(out, 'w', WORD_RD(word), false);
		else if (*at == 'C')
			append_moved(out, word);
		else if (*at == 'I')
			g_string_append_printf(out, "#%u", word);
		else
			g_string_append_c(out, *at);
	}
}

static void append_mnemonic(GString *out, const char *pattern, uint32_t word)
{
	static const char *const operations[] = { "add",  "clr",  "eor",  "set",
						  "smax", "smin", "umax", "umin" };
	static const char *const sizes[] = { "b", "h", "", "" };
	bool compares = g_str_has_prefix(pattern, "cas");

	for (const char *at = pattern; *at; at++) {
		if (*at == 'A')
			g_string_append(out, word_field(word, compares ? 22 : 23, 1) ? "a" : "");
		else if (*at == 'R')
			g_string_append(out, word_field(word, compares ? 15 : 22, 1) ? "l" : "");
		else if (*at == 'S')
			g_string_append(out, sizes[word >> 30]);
		else if (*at == 'O')
			g_string_append(out, operations[word_field(word, 12, 3)]);
		else if (*at == 'K')
			g_string_append_c(out, word_field(word, 10, 1) ? 'b' : 'a');
		else
			g_string_append_c(out, *at);
	}
}

bool newer_format(uint32_t word, struct instruction_text *text)
{
	const struct form *form = forms;
	g_autoptr(GString) out = NULL;

	while (!word_is(word, form->mask, form->value))
		if (++form == forms + G_N_ELEMENTS(forms))
			return false;
	out = g_string_new(NULL);
	append_mnemonic(out, form->mnemonic, word);
	g_strlcpy(text->mnemonic, out->str, sizeof(text->mnemonic));
	append_operands(g_string_truncate(out, 0), form->operands, word);
	g_strlcpy(text->operands, out->str, sizeof(text->operands));
	return true;
}
