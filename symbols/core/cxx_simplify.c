#include "symbols/core/cxx_simplify.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/*
 * Each function copies one production of the Itanium C++ ABI's grammar from `next` to `out`. None
 * goes back, so the time is linear. A failure moves `next` to an empty string, which ends all
 * loops.
 */

#define NESTING_MAX 256
#define ELLIPSIS "3..."
#define DIGITS G_CSET_DIGITS

struct reader {
	const char *next;
	GString *out;
	enum cxx_detail detail;
	unsigned int nesting;
	bool failed;
	size_t first_arguments; /* where the first template arguments begin in `out`, or 0 */
	/* A substitution counts earlier parts, so after a change only the first ones stay right. */
	bool changed;
	size_t safe_substitutions;
};

typedef void production(struct reader *reader);
static production type, name, encoding, expression, template_argument, parameter_declaration;

static void fail(struct reader *reader)
{
	reader->failed = true;
	reader->next = "";
}

static void copy(struct reader *reader, size_t length)
{
	if (strnlen(reader->next, length) < length) {
		fail(reader);
		return;
	}
	g_string_append_len(reader->out, reader->next, (gssize)length);
	reader->next += length;
}

static void copy_any(struct reader *reader, const char *letters)
{
	copy(reader, strspn(reader->next, letters));
}

static bool is_at(const struct reader *reader, const char *letters)
{
	return *reader->next && strchr(letters, *reader->next);
}

static bool is_at_pair(const struct reader *reader, char first, const char *seconds)
{
	return reader->next[0] == first && reader->next[1] && strchr(seconds, reader->next[1]);
}

static bool take(struct reader *reader, const char *text)
{
	bool found = !strncmp(reader->next, text, strlen(text));

	if (found)
		copy(reader, strlen(text));
	return found;
}

static void expect(struct reader *reader, const char *text)
{
	if (!take(reader, text))
		fail(reader);
}

static void descend(struct reader *reader, production *part)
{
	if (++reader->nesting > NESTING_MAX)
		fail(reader);
	else
		part(reader);
	reader->nesting--;
}

static void repeat(struct reader *reader, production *part, const char *end)
{
	while (!reader->failed && !take(reader, end))
		descend(reader, part);
}

static void replace_from(struct reader *reader, size_t start, const char *text)
{
	g_string_append(g_string_truncate(reader->out, start), text);
	reader->changed = true;
}

static void replace(struct reader *reader, production *part, const char *text)
{
	size_t start = reader->out->len;

	descend(reader, part);
	replace_from(reader, start, text);
}

static void number_and_underscore(struct reader *reader)
{
	copy_any(reader, "n" DIGITS);
	expect(reader, "_");
}

static void identifier(struct reader *reader)
{
	size_t length = is_at(reader, DIGITS) ? strtoul(reader->next, NULL, 10) : SIZE_MAX;

	copy_any(reader, DIGITS);
	copy(reader, length);
}

static void substitution(struct reader *reader)
{
	size_t start = reader->out->len, index;

	copy(reader, 1);
	if (is_at(reader, G_CSET_a_2_z)) {
		copy(reader, 1);
		return;
	}
	index = is_at(reader, "_") ? 0 : strtoul(reader->next, NULL, 36) + 1;
	copy_any(reader, DIGITS G_CSET_A_2_Z);
	expect(reader, "_");
	if (reader->changed && index >= reader->safe_substitutions)
		replace_from(reader, start, ELLIPSIS);
}

static void template_parameter(struct reader *reader)
{
	size_t start = reader->out->len;
	bool has_level = take(reader, "TL");

	if (has_level)
		number_and_underscore(reader);
	else
		copy(reader, 1);
	number_and_underscore(reader);
	if (has_level)
		replace_from(reader, start, ELLIPSIS);
}

static void requires_clause(struct reader *reader)
{
	copy(reader, 1);
	expression(reader);
}

/* Leaves out a declaration or a clause, if one comes next. */
static bool drop_constraint(struct reader *reader)
{
	if (is_at(reader, "Q"))
		replace(reader, requires_clause, "");
	else if (is_at_pair(reader, 'T', "ykntp"))
		replace(reader, parameter_declaration, "");
	else
		return false;
	return true;
}

static void parameter_type(struct reader *reader)
{
	if (!drop_constraint(reader))
		type(reader);
}

static void template_arguments(struct reader *reader)
{
	size_t start = reader->out->len;

	if (!take(reader, "I"))
		return;
	if (!reader->first_arguments)
		reader->first_arguments = start;
	repeat(reader, template_argument, "E");
	if (reader->detail == CXX_SCOPES)
		replace_from(reader, start, "I" ELLIPSIS "E");
}

static void parameter_declaration(struct reader *reader)
{
	if (take(reader, "Tk"))
		name(reader);
	else if (take(reader, "Tn"))
		type(reader);
	else if (take(reader, "Tt"))
		repeat(reader, parameter_type, "E");
	else if (take(reader, "Tp"))
		descend(reader, parameter_declaration);
	else
		expect(reader, "Ty");
}

static void literal(struct reader *reader)
{
	if (take(reader, "L_Z") || take(reader, "LZ")) {
		descend(reader, encoding);
	} else {
		copy(reader, 1);
		descend(reader, type);
		copy_any(reader, "_" DIGITS G_CSET_a_2_z);
	}
	expect(reader, "E");
}

static void template_argument(struct reader *reader)
{
	size_t start = reader->out->len;

	if (take(reader, "X")) {
		repeat(reader, expression, "E");
		replace_from(reader, start, ELLIPSIS);
	} else if (take(reader, "J") || take(reader, "I")) {
		repeat(reader, template_argument, "E");
	} else if (is_at(reader, "L")) {
		literal(reader);
	} else {
		parameter_type(reader);
	}
}

static void operator_name(struct reader *reader)
{
	if (take(reader, "cv")) {
		descend(reader, type);
	} else if (is_at_pair(reader, 'l', "i") || is_at_pair(reader, 'v', DIGITS)) {
		copy(reader, 2);
		identifier(reader);
	} else if (is_at(reader, G_CSET_a_2_z)) {
		copy(reader, 2);
	} else {
		fail(reader);
	}
}

static void closure_signature(struct reader *reader)
{
	size_t start = reader->out->len;

	repeat(reader, parameter_type, "E");
	if (reader->detail == CXX_SCOPES)
		replace_from(reader, start, "zE");
	number_and_underscore(reader);
}

static void unqualified_name(struct reader *reader)
{
	size_t start = reader->out->len;

	/* Its module, and the mark of a constrained friend. */
	while (take(reader, "WP") || take(reader, "W"))
		identifier(reader);
	take(reader, "F");
	if (reader->out->len > start)
		replace_from(reader, start, "");

	take(reader, "L");
	if (is_at(reader, DIGITS)) {
		identifier(reader);
	} else if (take(reader, "CI")) {
		copy(reader, 1);
		descend(reader, type);
	} else if (is_at_pair(reader, 'C', DIGITS) || is_at_pair(reader, 'D', DIGITS)) {
		copy(reader, 2);
	} else if (take(reader, "DC")) {
		repeat(reader, identifier, "E");
	} else if (take(reader, "Ut")) {
		number_and_underscore(reader);
	} else if (take(reader, "Ul")) {
		closure_signature(reader);
	} else {
		operator_name(reader);
	}
	while (take(reader, "B"))
		identifier(reader);
}

static void name_part(struct reader *reader)
{
	if (is_at(reader, "I")) {
		template_arguments(reader);
	} else if (is_at(reader, "S")) {
		substitution(reader);
	} else if (is_at(reader, "T")) {
		template_parameter(reader);
	} else if (is_at_pair(reader, 'D', "tT")) {
		type(reader);
	} else if (!take(reader, "M")) {
		unqualified_name(reader);
		/* This counts too few, which is safe. */
		reader->safe_substitutions += !reader->changed && !is_at(reader, "E");
	}
}

static void local_name(struct reader *reader)
{
	descend(reader, encoding);
	expect(reader, "E");
	if (is_at_pair(reader, 'd', "_" DIGITS)) {
		copy(reader, 1);
		number_and_underscore(reader);
	}
	if (is_at_pair(reader, 's', "_E") || !strcmp(reader->next, "s"))
		copy(reader, 1);
	else
		descend(reader, name);
	if (take(reader, "__"))
		number_and_underscore(reader);
	else if (is_at_pair(reader, '_', DIGITS))
		copy(reader, 2);
}

static void name(struct reader *reader)
{
	if (take(reader, "N")) {
		/* The mark of an explicit object parameter. */
		reader->next += is_at(reader, "H");
		copy_any(reader, "rVKRO");
		repeat(reader, name_part, "E");
	} else if (take(reader, "Z")) {
		local_name(reader);
	} else {
		if (take(reader, "St") || !is_at(reader, "S"))
			unqualified_name(reader);
		else
			substitution(reader);
		template_arguments(reader);
	}
}

static void function_parameter_type(struct reader *reader)
{
	if (is_at_pair(reader, 'R', "E") || is_at_pair(reader, 'O', "E"))
		copy(reader, 1);
	else
		type(reader);
}

static void dimension(struct reader *reader)
{
	if (is_at(reader, "_" DIGITS))
		copy_any(reader, DIGITS);
	else
		expression(reader);
	expect(reader, "_");
}

/* The types that begin with D, and that are either too new or too long to show. */
static void computed_type(struct reader *reader)
{
	if (take(reader, "Dt") || take(reader, "DT")) {
		repeat(reader, expression, "E");
	} else if (take(reader, "Dk") || take(reader, "DK")) {
		name(reader);
	} else if (take(reader, "DB") || take(reader, "DU")) {
		dimension(reader);
	} else if (take(reader, "DO")) {
		repeat(reader, expression, "E");
		type(reader);
	} else if (take(reader, "Dw")) {
		repeat(reader, type, "E");
		type(reader);
	} else if (take(reader, "Dy")) {
		type(reader);
		expression(reader);
	} else {
		fail(reader);
	}
}

static void array_type(struct reader *reader)
{
	size_t start = reader->out->len;
	bool computed;

	copy(reader, is_at(reader, "A") ? 1 : strlen("Dv"));
	computed = !is_at(reader, "_" DIGITS);
	dimension(reader);
	descend(reader, type);
	if (computed)
		replace_from(reader, start, ELLIPSIS);
}

static void vendor_type(struct reader *reader)
{
	copy(reader, 1);
	identifier(reader);
	template_arguments(reader);
}

static void type(struct reader *reader)
{
	copy_any(reader, "rVKPROCG");
	if (is_at(reader, "vwbcahstijlmxynofdegz")) {
		copy(reader, 1);
	} else if (is_at(reader, "u")) {
		replace(reader, vendor_type, ELLIPSIS);
	} else if (is_at_pair(reader, 'U', DIGITS)) {
		vendor_type(reader);
		descend(reader, type);
	} else if (take(reader, "FY") || take(reader, "F")) {
		repeat(reader, function_parameter_type, "E");
	} else if (is_at(reader, "A") || is_at_pair(reader, 'D', "v")) {
		array_type(reader);
	} else if (take(reader, "M")) {
		descend(reader, type);
		descend(reader, type);
	} else if (is_at_pair(reader, 'T', "sue")) {
		reader->next += 2;
		descend(reader, name);
	} else if (is_at(reader, "T")) {
		template_parameter(reader);
		template_arguments(reader);
	} else if (is_at_pair(reader, 'D', "acdefhinsu")) {
		copy(reader, 2);
	} else if (take(reader, "Dp") || take(reader, "Do") || take(reader, "Dx")) {
		descend(reader, type);
	} else if (take(reader, "DF")) {
		copy_any(reader, DIGITS);
		copy(reader, 1);
	} else if (is_at(reader, "D")) {
		replace(reader, computed_type, ELLIPSIS);
	} else {
		descend(reader, name);
	}
}

static void simple_id(struct reader *reader)
{
	identifier(reader);
	template_arguments(reader);
}

static void qualifier_levels(struct reader *reader)
{
	if (take(reader, "N")) {
		type(reader);
		template_arguments(reader);
	} else if (!is_at(reader, DIGITS)) {
		type(reader);
		return;
	}
	repeat(reader, simple_id, "E");
}

static void requirement(struct reader *reader)
{
	if (take(reader, "T")) {
		type(reader);
	} else if (take(reader, "X")) {
		expression(reader);
		take(reader, "N");
		if (take(reader, "R"))
			name(reader);
	} else {
		expect(reader, "Q");
		expression(reader);
	}
}

static void expression_list(struct reader *reader)
{
	repeat(reader, expression, "E");
}

static void operand(struct reader *reader, char kind)
{
	static const struct {
		char kind;
		production *part;
		const char *end; /* of a list */
	} kinds[] = {
		{ 'e', expression, NULL },
		{ 't', type, NULL },
		{ 'i', identifier, NULL },
		{ 'o', operator_name, NULL },
		{ 'a', template_arguments, NULL },
		{ 'q', qualifier_levels, NULL },
		{ 'E', expression_list, NULL },
		{ 'A', template_argument, "E" },
		{ 'R', requirement, "E" },
		{ 'P', expression, "_" },
		{ 'T', type, "_" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (kinds[i].kind == kind && kinds[i].end)
			repeat(reader, kinds[i].part, kinds[i].end);
		else if (kinds[i].kind == kind)
			descend(reader, kinds[i].part);
}

/* Copies an expression's code, and returns the kinds of its operands. */
static const char *operation(struct reader *reader)
{
	static const struct {
		const char *codes;
		const char *operands;
	} operations[] = {
		{ "tr", "" },	      { "psngaddecontawteszaznxtwspsZdldags", "e" },
		{ "qudX", "eee" },    { "tistatdn", "t" },
		{ "dcscccrc", "te" }, { "clcpilpi", "E" },
		{ "tl", "tE" },	      { "di", "ie" },
		{ "flfr", "oe" },     { "fLfR", "oee" },
		{ "on", "oa" },	      { "sr", "qe" },
		{ "sP", "A" },	      { "rq", "R" },
		{ "rQ", "TR" },
	};
	const char *code = reader->next;

	operator_name(reader);
	for (size_t i = 0; !reader->failed && i < G_N_ELEMENTS(operations); i++)
		for (const char *known = operations[i].codes; *known; known += 2)
			if (!strncmp(known, code, 2))
				return operations[i].operands;
	return "ee";
}

static void function_parameter(struct reader *reader)
{
	copy_any(reader, "fL" DIGITS);
	copy_any(reader, "prVK");
	if (!take(reader, "T"))
		number_and_underscore(reader);
}

static void expression(struct reader *reader)
{
	const char *operands = "";

	if (is_at(reader, "L")) {
		literal(reader);
	} else if (is_at(reader, "T")) {
		template_parameter(reader);
		template_arguments(reader);
	} else if (is_at(reader, DIGITS)) {
		simple_id(reader);
	} else if (is_at_pair(reader, 'f', "p") ||
		   (is_at_pair(reader, 'f', "L") && g_ascii_isdigit(reader->next[2]))) {
		function_parameter(reader);
	} else if (take(reader, "cv")) {
		descend(reader, type);
		operands = take(reader, "_") ? "E" : "e";
	} else if (take(reader, "nw") || take(reader, "na")) {
		operand(reader, 'P');
		descend(reader, type);
		operands = take(reader, "E") ? "" : "e";
	} else if (take(reader, "pp") || take(reader, "mm")) {
		take(reader, "_");
		operands = "e";
	} else if (take(reader, "so") || take(reader, "mc")) {
		descend(reader, type);
		descend(reader, expression);
		copy_any(reader, "np_" DIGITS);
		expect(reader, "E");
	} else if (take(reader, "u")) {
		operands = "iA";
	} else {
		operands = operation(reader);
	}
	for (; *operands && !reader->failed; operands++)
		operand(reader, *operands);
}

static void parameter_types(struct reader *reader)
{
	while (*reader->next && !is_at(reader, "E"))
		parameter_type(reader);
}

static void encoding(struct reader *reader)
{
	name(reader);
	if (reader->detail == CXX_SCOPES)
		replace(reader, parameter_types, "");
	else
		parameter_types(reader);
}

/* Thunks, guard variables and the like have a prefix before an ordinary name. */
static void special_prefix(struct reader *reader)
{
	if (is_at_pair(reader, 'T', "hvc")) {
		copy(reader, take(reader, "Tc") ? 0 : 1);
		while (is_at(reader, "hv")) {
			if (!take(reader, "h") && take(reader, "v"))
				number_and_underscore(reader);
			number_and_underscore(reader);
		}
	} else if (!take(reader, "GTt") && is_at(reader, "TG")) {
		copy(reader, 2);
	}
}

/* Past a mangling that is newer than this grammar, nothing is known, not even where it ends. */
static void keep_leading_scopes(struct reader *reader)
{
	char first = reader->out->str[strlen("_Z")];

	if (first != 'N' && first != 'S' && !g_ascii_isdigit(first))
		return;
	replace_from(reader, reader->first_arguments,
		     first == 'N' ? "I" ELLIPSIS "E" ELLIPSIS "E" : "I" ELLIPSIS "E");
	reader->failed = false;
}

char *cxx_simplify(const char *raw, enum cxx_detail detail)
{
	struct reader reader = { .next = raw, .out = g_string_new(NULL), .detail = detail };

	expect(&reader, "_Z");
	special_prefix(&reader);
	name(&reader);
	if (detail == CXX_PARAMETERS)
		parameter_types(&reader);
	if (detail == CXX_SCOPES && reader.failed && reader.first_arguments)
		keep_leading_scopes(&reader);
	return g_string_free(reader.out, reader.failed);
}
