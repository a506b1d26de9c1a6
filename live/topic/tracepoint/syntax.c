#include "live/topic/tracepoint/syntax.h"

#include <string.h>

#include "live/topic/tracepoint/format.h"

#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"
#define BLANKS " \t"
#define DEPTH_MAX 256

/* The library builds a tree as deep as an expression is long, and walks it by recursion. */
#define OPERATORS_MAX 1024

struct reader {
	const char *at;
	unsigned int depth;
	unsigned int operators; /* in the expressions that are still open */
	bool constant;		/* the library works it out as it parses, without a record */
};

/* Arguments are an expression, a field's name, a string, or all the rows of a table. */
static const struct {
	const char *opening;
	const char *arguments;
} helpers[] = {
	{ "__print_flags(", "est" },	 { "__print_symbolic(", "et" },
	{ "__print_hex(", "ee" },	 { "__print_hex_str(", "ee" },
	{ "__print_array(", "eee" },	 { "__builtin_expect(", "ee" },
	{ "__get_str(", "f" },		 { "__get_bitmask(", "f" },
	{ "__get_cpumask(", "f" },	 { "__get_sockaddr(", "f" },
	{ "__get_dynamic_array(", "f" }, { "__get_dynamic_array_len(", "f" },
};

static bool take_expression(struct reader *reader);

static char peek(struct reader *reader)
{
	reader->at += strspn(reader->at, BLANKS);
	return *reader->at;
}

static bool take(struct reader *reader, const char *token)
{
	if (!peek(reader) || strncmp(reader->at, token, strlen(token)))
		return false;
	reader->at += strlen(token);
	return true;
}

static bool take_word(struct reader *reader)
{
	size_t length = strspn(reader->at, WORD_CHARACTERS);

	if (length == strlen("REC") && g_str_has_prefix(reader->at, "REC"))
		return false;
	reader->at += length;
	return length;
}

static bool take_string(struct reader *reader)
{
	if (peek(reader) != '"' && peek(reader) != '\'')
		return false;
	do {
		/* For the library, a control character ends a string. */
		for (const char *end = format_skip_quoted(reader->at); reader->at < end;
		     reader->at++)
			if (g_ascii_iscntrl(*reader->at))
				return false;
		if (!*reader->at)
			return false;
		reader->at++;
	} while (reader->at[-1] == '"' && peek(reader) == '"');
	return true;
}

static bool take_table(struct reader *reader)
{
	reader->constant = true;
	do {
		if (!take(reader, "{") || !take_expression(reader) || !take(reader, ",") ||
		    !take_expression(reader) || !take(reader, "}"))
			return false;
	} while (take(reader, ",") && peek(reader) != ')');
	reader->constant = false;
	return true;
}

static bool take_arguments(struct reader *reader, const char *kinds)
{
	static bool (*const takers[])(struct reader * reader) = {
		['e'] = take_expression,
		['f'] = take_word,
		['s'] = take_string,
		['t'] = take_table,
	};

	for (; *kinds; kinds++)
		if (!takers[(int)*kinds](reader) || !take(reader, kinds[1] ? "," : ")"))
			return false;
	return true;
}

static bool take_primary(struct reader *reader)
{
	for (size_t i = 0; peek(reader) == '_' && i < G_N_ELEMENTS(helpers); i++)
		if (take(reader, helpers[i].opening))
			return !reader->constant && take_arguments(reader, helpers[i].arguments);
	if (take(reader, "REC->"))
		return !reader->constant && take_word(reader);
	if (take(reader, "("))
		return take_expression(reader) && take(reader, ")");
	return take_string(reader) || take_word(reader);
}

/* A name in parentheses is a type if a value follows. */
static bool take_cast(struct reader *reader)
{
	struct reader ahead = *reader;

	if (!take(&ahead, "(") || g_ascii_isdigit(peek(&ahead)) || !take_word(&ahead))
		return false;
	while (peek(&ahead) && take_word(&ahead))
		;
	while (take(&ahead, "*"))
		;
	if (!take(&ahead, ")") || !peek(&ahead) || !strchr(WORD_CHARACTERS "(-~!", *ahead.at))
		return false;
	*reader = ahead;
	return true;
}

static bool take_operand(struct reader *reader)
{
	while (take(reader, "-") || take(reader, "+") || take(reader, "~") || take(reader, "!") ||
	       take_cast(reader))
		reader->operators++;
	if (++reader->operators > OPERATORS_MAX || !take_primary(reader))
		return false;
	return !take(reader, "[") || (take_expression(reader) && take(reader, "]"));
}

static bool take_operator(struct reader *reader)
{
	static const char *const operators[] = { "<<", ">>", "<=", ">=", "==", "!=",
						 "&&", "||", "<",  ">",	 "&",  "|",
						 "^",  "+",  "-",  "*",	 "/",  "%" };

	for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
		if (take(reader, operators[i]))
			return true;
	return false;
}

static bool take_expression(struct reader *reader)
{
	unsigned int operators = reader->operators;

	if (++reader->depth > DEPTH_MAX)
		return false;
	do {
		if (!take_operand(reader))
			return false;
	} while (take_operator(reader));
	if (take(reader, "?") &&
	    !(take_expression(reader) && take(reader, ":") && take_expression(reader)))
		return false;
	reader->depth--;
	reader->operators = operators;
	return true;
}

bool syntax_is_sound(const char *arguments)
{
	struct reader reader = { .at = arguments };

	do {
		if (!take_expression(&reader))
			return false;
	} while (take(&reader, ","));
	return !peek(&reader);
}
