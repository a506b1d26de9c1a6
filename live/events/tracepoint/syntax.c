#include "live/events/tracepoint/syntax.h"

#include <glib.h>
#include <string.h>

#include "live/events/tracepoint/format.h"

#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"
#define BLANKS " \t"
#define DEPTH_MAX 256
#define SHIELDED "(" SYNTAX_SHIELD ")("

/* The library builds a tree as deep as an expression is long, and walks it by recursion. */
#define OPERATORS_MAX 1024

struct reader {
	const char *at;
	const char *copied; /* `out` has the text up to here */
	GString *out;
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

/* C's, where a higher level binds tighter. None comes after one that it begins with. */
static const struct binary {
	const char *token;
	int level;
} binaries[] = {
	{ "||", 1 }, { "&&", 2 }, { "|", 3 },  { "^", 4 },  { "&", 5 },	 { "==", 6 },
	{ "!=", 6 }, { "<<", 8 }, { ">>", 8 }, { "<=", 7 }, { ">=", 7 }, { "<", 7 },
	{ ">", 7 },  { "+", 9 },  { "-", 9 },  { "*", 10 }, { "/", 10 }, { "%", 10 },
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
		for (const char *end = print_fmt_skip_quoted(reader->at); reader->at < end;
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

static const struct binary *peek_binary(struct reader *reader)
{
	for (size_t i = 0; peek(reader) && i < G_N_ELEMENTS(binaries); i++)
		if (!strncmp(reader->at, binaries[i].token, strlen(binaries[i].token)))
			return &binaries[i];
	return NULL;
}

/* Where the next token will be in `out`. */
static size_t mark(struct reader *reader)
{
	peek(reader);
	g_string_append_len(reader->out, reader->copied, reader->at - reader->copied);
	reader->copied = reader->at;
	return reader->out->len;
}

/* Brackets what was taken since `start`, unless that is a bare number, field or string. */
static void bracket(struct reader *reader, size_t start, const char *opening)
{
	const char *text;

	mark(reader);
	text = reader->out->str + start;
	text += g_str_has_prefix(text, "REC->") ? strlen("REC->") : 0;
	if (*text == '"' || *text == '\'' || !text[strspn(text, WORD_CHARACTERS BLANKS)])
		return;
	g_string_append_c(g_string_insert(reader->out, start, opening), ')');
}

static bool take_operand(struct reader *reader)
{
	bool is_cast = take_cast(reader);
	size_t start;

	if (++reader->operators > OPERATORS_MAX)
		return false;
	if (!is_cast && !take(reader, "-") && !take(reader, "+") && !take(reader, "~") &&
	    !take(reader, "!"))
		return take_primary(reader) &&
		       (!take(reader, "[") || (take_expression(reader) && take(reader, "]")));
	start = mark(reader);
	if (!take_operand(reader))
		return false;
	bracket(reader, start, is_cast ? "(" : SHIELDED);
	return true;
}

/* Operands, joined by the operators from `level` up. */
static bool take_chain(struct reader *reader, int level)
{
	size_t left = mark(reader), right;
	const struct binary *binary;

	if (!take_operand(reader))
		return false;
	while ((binary = peek_binary(reader)) && binary->level >= level) {
		bracket(reader, left, "(");
		take(reader, binary->token);
		right = mark(reader);
		if (!take_chain(reader, binary->level + 1))
			return false;
		bracket(reader, right, SHIELDED);
	}
	return true;
}

static bool take_branch(struct reader *reader)
{
	size_t start = mark(reader);

	if (!take_expression(reader))
		return false;
	bracket(reader, start, "(");
	return true;
}

static bool take_expression(struct reader *reader)
{
	unsigned int operators = reader->operators;
	size_t start = mark(reader);

	if (++reader->depth > DEPTH_MAX || !take_chain(reader, 0))
		return false;
	if (peek(reader) == '?') {
		bracket(reader, start, "(");
		if (!take(reader, "?") || !take_branch(reader) || !take(reader, ":") ||
		    !take_branch(reader))
			return false;
	}
	reader->depth--;
	reader->operators = operators;
	return true;
}

char *syntax_bracket(const char *arguments)
{
	struct reader reader = { .at = arguments, .copied = arguments, .out = g_string_new(NULL) };
	bool sound;

	do {
		sound = take_expression(&reader);
	} while (sound && take(&reader, ","));
	mark(&reader);
	return g_string_free(reader.out, !sound || *reader.at);
}
