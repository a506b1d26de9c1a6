#include "live/events/tracepoint/print_args.h"

#include <inttypes.h>
#include <string.h>

#include "config/base/cursor.h"
#include "live/events/tracepoint/field_values.h"

/* Bounds the recursion of the parser, and the height of the tree that evaluate() walks. */
#define DEPTH_MAX 256

#define IDENTIFIER_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"
#define CAST_TO_BOOL 'b'

enum outcome {
	LESS = 1,
	EQUAL = 2,
	GREATER = 4
};

struct context {
	const struct field_value *values;
	GString *text; /* for a helper's output; NULL within a helper's arguments */
};

struct expr;
typedef bool evaluate_fn(const struct expr *node, const struct context *context,
			 struct operand *result);

struct expr {
	evaluate_fn *evaluate; /* NULL for what only the kernel knows */
	struct operand value;  /* a constant, or the type of a field or cast */
	int code;	       /* an operator, or the index of a field or helper */
	unsigned int height;
	unsigned int count;
	struct expr *first, *last; /* the operands */
	struct expr *next;
};

struct print_args {
	GPtrArray *blocks; /* owns the nodes and their strings */
	struct expr *arguments;
};

/* Evaluation */

/* Converts to a type, and then applies the integer promotions. */
static struct operand integer(uint64_t number, unsigned int size, bool is_signed)
{
	unsigned int spare = 64 - 8 * size;

	number <<= spare;
	return (struct operand){
		.number = is_signed ? (uint64_t)((int64_t)number >> spare) : number >> spare,
		.size = MAX(size, sizeof(int)),
		.is_signed = is_signed || size < sizeof(int),
	};
}

static struct operand boolean(bool value)
{
	return integer(value, sizeof(int), true);
}

static bool operand_element(const struct operand *array, uint64_t index, struct operand *element)
{
	struct cursor cursor = { array->bytes, array->number, index * array->size, false };

	if (!array->bytes || index >= array->number / array->size)
		return false;
	*element = integer(cursor_unsigned(&cursor, array->size), array->size, array->is_signed);
	return true;
}

static bool evaluate(const struct expr *node, const struct context *context, struct operand *result)
{
	return node && node->evaluate && node->evaluate(node, context, result);
}

static bool evaluate_integer(const struct expr *node, const struct context *context,
			     struct operand *result)
{
	return evaluate(node, &(struct context){ context->values, NULL }, result) && !result->bytes;
}

static bool evaluate_array(const struct expr *node, const struct context *context,
			   struct operand *result)
{
	return evaluate(node, &(struct context){ context->values, NULL }, result) && result->bytes;
}

static bool evaluate_constant(const struct expr *node, const struct context *context G_GNUC_UNUSED,
			      struct operand *result)
{
	*result = node->value;
	return true;
}

static bool evaluate_array_field(const struct expr *node, const struct context *context,
				 struct operand *result)
{
	*result = node->value;
	result->bytes = context->values[node->code].bytes;
	result->number = context->values[node->code].size;
	return result->bytes;
}

static bool evaluate_scalar_field(const struct expr *node, const struct context *context,
				  struct operand *result)
{
	struct operand bytes;

	return evaluate_array_field(node, context, &bytes) && operand_element(&bytes, 0, result);
}

/* A typedef of the kernel's own, such as gfp_t, has size 0 here. It passes no negative value. */
static bool evaluate_cast(const struct expr *node, const struct context *context,
			  struct operand *result)
{
	if (!evaluate_integer(node->first, context, result))
		return false;
	if (!node->value.size)
		return !result->is_signed || (int64_t)result->number >= 0;
	*result = integer(node->code == CAST_TO_BOOL ? !!result->number : result->number,
			  node->value.size, node->value.is_signed);
	return true;
}

static bool evaluate_pointer_cast(const struct expr *node, const struct context *context,
				  struct operand *result)
{
	if (!evaluate(node->first, context, result))
		return false;
	if (!result->bytes) {
		*result = integer(result->number, sizeof(uint64_t), false);
		result->is_pointer = node->value.size != 1;
		return true;
	}
	result->size = node->value.size;
	result->is_signed = node->value.is_signed;
	return result->size;
}

static bool evaluate_index(const struct expr *node, const struct context *context,
			   struct operand *result)
{
	struct operand array, index;

	return evaluate_array(node->first, context, &array) &&
	       evaluate_integer(node->last, context, &index) &&
	       operand_element(&array, index.number, result);
}

static bool evaluate_unary(const struct expr *node, const struct context *context,
			   struct operand *result)
{
	if (!evaluate_integer(node->first, context, result))
		return false;
	if (node->code == '!')
		*result = boolean(!result->number);
	else if (node->code != '+')
		*result = integer(~result->number + (node->code == '-'), result->size,
				  result->is_signed);
	return true;
}

static uint64_t calculate(int code, uint64_t a, uint64_t b, bool is_signed)
{
	switch (code) {
	case '+':
		return a + b;
	case '-':
		return a - b;
	case '*':
		return a * b;
	case '/':
		return is_signed ? (uint64_t)((int64_t)a / (int64_t)b) : a / b;
	case '%':
		return is_signed ? (uint64_t)((int64_t)a % (int64_t)b) : a % b;
	case '&':
		return a & b;
	case '|':
		return a | b;
	default:
		return a ^ b;
	}
}

/* Evaluates both operands, and applies C's usual arithmetic conversions. */
static bool evaluate_pair(const struct expr *node, const struct context *context, struct operand *a,
			  struct operand *b)
{
	struct operand type;

	if (!evaluate_integer(node->first, context, a) || !evaluate_integer(node->last, context, b))
		return false;
	if ((a->is_pointer || b->is_pointer) && (node->code == '+' || node->code == '-'))
		return false;
	type = a->size > b->size || (a->size == b->size && !a->is_signed) ? *a : *b;
	*a = integer(a->number, type.size, type.is_signed);
	*b = integer(b->number, type.size, type.is_signed);
	return true;
}

static bool evaluate_arithmetic(const struct expr *node, const struct context *context,
				struct operand *result)
{
	struct operand a, b;

	if (!evaluate_pair(node, context, &a, &b))
		return false;
	if ((node->code == '/' || node->code == '%') &&
	    (!b.number || (a.is_signed && a.number == (uint64_t)INT64_MIN && !~b.number)))
		return false;
	*result = integer(calculate(node->code, a.number, b.number, a.is_signed), a.size,
			  a.is_signed);
	return true;
}

/* The code has a bit for each outcome that makes it true. */
static bool evaluate_comparison(const struct expr *node, const struct context *context,
				struct operand *result)
{
	struct operand a, b;
	bool less;

	if (!evaluate_pair(node, context, &a, &b))
		return false;
	less = a.is_signed ? (int64_t)a.number < (int64_t)b.number : a.number < b.number;
	*result = boolean(node->code & (less ? LESS : a.number == b.number ? EQUAL : GREATER));
	return true;
}

static bool evaluate_shift(const struct expr *node, const struct context *context,
			   struct operand *result)
{
	struct operand a, b;

	if (!evaluate_integer(node->first, context, &a) ||
	    !evaluate_integer(node->last, context, &b) || b.number >= UINT64_C(8) * a.size)
		return false;
	if (node->code == '<')
		a.number <<= b.number;
	else
		a.number = a.is_signed ? (uint64_t)((int64_t)a.number >> b.number)
				       : a.number >> b.number;
	*result = integer(a.number, a.size, a.is_signed);
	return true;
}

/* The code is the value of the left side that decides alone: 1 for ||, and 0 for &&. */
static bool evaluate_logical(const struct expr *node, const struct context *context,
			     struct operand *result)
{
	if (!evaluate_integer(node->first, context, result) ||
	    (!!result->number != node->code && !evaluate_integer(node->last, context, result)))
		return false;
	*result = boolean(result->number);
	return true;
}

static bool evaluate_conditional(const struct expr *node, const struct context *context,
				 struct operand *result)
{
	return evaluate_integer(node->first, context, result) &&
	       evaluate(result->number ? node->first->next : node->last, context, result);
}

/* The kernel's helpers, as in kernel/trace/trace_output.c */

static bool evaluate_first(const struct expr *node, const struct context *context,
			   struct operand *result)
{
	return evaluate(node->first, context, result);
}

static bool evaluate_length(const struct expr *node, const struct context *context,
			    struct operand *result)
{
	if (!evaluate_array(node->first, context, result))
		return false;
	*result = integer(result->number, sizeof(int), false);
	return true;
}

static void append_string(GString *text, const struct operand *string)
{
	g_string_append_len(text, (const char *)string->bytes,
			    strnlen((const char *)string->bytes, string->number));
}

/* False for the row that ends a table, and for one with an enum that the kernel left unresolved. */
static bool evaluate_row(const struct expr *row, const struct context *context, uint64_t *number,
			 struct operand *name)
{
	struct operand key;

	if (row->code != '{' || row->count != 2 || !evaluate_integer(row->first, context, &key))
		return false;
	*number = key.number;
	return evaluate_array(row->last, context, name);
}

static bool print_symbolic(const struct expr *node, const struct context *context)
{
	struct operand value, name;
	uint64_t key;

	if (!evaluate_integer(node->first, context, &value))
		return false;
	for (const struct expr *row = node->first->next; row; row = row->next) {
		if (evaluate_row(row, context, &key, &name) && key == value.number) {
			append_string(context->text, &name);
			return true;
		}
	}
	g_string_append_printf(context->text, "0x%" PRIx64, value.number);
	return true;
}

static bool print_flags(const struct expr *node, const struct context *context)
{
	struct operand value, separator, name;
	uint64_t left, mask;

	if (!evaluate_integer(node->first, context, &value) ||
	    !evaluate_array(node->first->next, context, &separator))
		return false;
	left = value.number;
	for (const struct expr *row = node->first->next->next; row && left; row = row->next) {
		if (!evaluate_row(row, context, &mask, &name) || !mask || (left & mask) != mask)
			continue;
		append_string(context->text, &name);
		left &= ~mask;
		if (left)
			append_string(context->text, &separator);
	}
	if (left)
		g_string_append_printf(context->text, "0x%" PRIx64, left);
	return true;
}

/* The arguments are an array, a count, and perhaps the size of an element. */
static bool print_elements(const struct expr *node, const struct context *context,
			   const char *format, const char *separator)
{
	struct operand array, count, size = { .number = 1 }, element;

	if (!evaluate_array(node->first, context, &array) ||
	    !evaluate_integer(node->first->next, context, &count) ||
	    (node->count > 2 && !evaluate_integer(node->last, context, &size)) ||
	    count.number > PRINT_COUNT_MAX || !is_word_size(size.number))
		return false;
	array.size = size.number;
	array.is_signed = false;
	for (uint64_t i = 0; i < count.number; i++) {
		if (!operand_element(&array, i, &element))
			return false;
		g_string_append(context->text, i ? separator : "");
		g_string_append_printf(context->text, format, element.number);
	}
	return true;
}

static bool print_hex(const struct expr *node, const struct context *context)
{
	return print_elements(node, context, "%02" PRIx64, " ");
}

static bool print_hex_str(const struct expr *node, const struct context *context)
{
	return print_elements(node, context, "%02" PRIx64, "");
}

static bool print_array(const struct expr *node, const struct context *context)
{
	return print_elements(node, context, "%" PRIu64, " ");
}

/* Leaves the array to be printed by its type. */
static bool evaluate_by_type(const struct expr *node G_GNUC_UNUSED,
			     const struct context *context G_GNUC_UNUSED,
			     struct operand *result G_GNUC_UNUSED)
{
	return false;
}

/* "00000000,0000000f": words of 32 bits, the highest first. */
static bool print_bitmask(const struct expr *node, const struct context *context)
{
	struct operand mask;

	if (!evaluate_array(node->first, context, &mask))
		return false;
	for (uint64_t at = mask.number; at--;)
		g_string_append_printf(context->text, at && !(at % 4) ? "%02x," : "%02x",
				       mask.bytes[at]);
	return true;
}

static bool has_bit(const struct operand *mask, uint64_t bit)
{
	return bit / 8 < mask->number && mask->bytes[bit / 8] >> bit % 8 & 1;
}

/* "0-3,7" */
static bool print_cpumask(const struct expr *node, const struct context *context)
{
	struct operand mask;

	if (!evaluate_array(node->first, context, &mask) || mask.number > PRINT_COUNT_MAX)
		return false;
	for (unsigned int cpu = 0; cpu < 8 * mask.number; cpu++) {
		if (!has_bit(&mask, cpu))
			continue;
		if (!cpu || !has_bit(&mask, cpu - 1))
			g_string_append_printf(context->text, context->text->len ? ",%u" : "%u",
					       cpu);
		else if (!has_bit(&mask, cpu + 1))
			g_string_append_printf(context->text, "-%u", cpu);
	}
	return true;
}

static evaluate_fn evaluate_printer;

/* Each "__get_" has a twin that begins with "__get_rel_". */
static const struct helper {
	const char *name;
	evaluate_fn *evaluate;
	bool (*print)(const struct expr *node, const struct context *context);
} helpers[] = {
	{ "__builtin_expect", evaluate_first, NULL },
	{ "__get_str", evaluate_first, NULL },
	{ "__get_sockaddr", evaluate_first, NULL },
	{ "__get_dynamic_array", evaluate_first, NULL },
	{ "__get_dynamic_array_len", evaluate_length, NULL },
	{ "__get_bitmask", evaluate_printer, print_bitmask },
	{ "__get_cpumask", evaluate_printer, print_cpumask },
	{ "__print_symbolic", evaluate_printer, print_symbolic },
	{ "__print_flags", evaluate_printer, print_flags },
	{ "__print_hex", evaluate_printer, print_hex },
	{ "__print_hex_str", evaluate_printer, print_hex_str },
	{ "__print_array", evaluate_printer, print_array },
	{ "__print_dynamic_array", evaluate_by_type, NULL },
};

static bool evaluate_printer(const struct expr *node, const struct context *context,
			     struct operand *result)
{
	GString *text = context->text;

	if (!text || !helpers[node->code].print(node, context))
		return false;
	*result = (struct operand){ text->len, (const uint8_t *)text->str, .size = 1 };
	return true;
}

unsigned int print_args_evaluate(const struct print_args *args, const struct field_value *values,
				 GString *scratch, struct operand results[PRINT_ARGS_MAX])
{
	unsigned int count = 0;

	g_string_truncate(scratch, 0);
	for (const struct expr *node = args->arguments->first; node; node = node->next)
		if (!evaluate(node, &(struct context){ values, node->next ? NULL : scratch },
			      &results[count++]))
			return 0;
	return count;
}

/* Parsing */

struct parser {
	const struct event_format *format;
	const char *at;
	GPtrArray *blocks;
	GByteArray *uses;
	unsigned int depth;
	bool failed; /* and then `at` is empty, so every loop ends */
};

/* A higher level binds tighter. No token comes after one that it begins with. */
static const struct binary {
	const char *token;
	evaluate_fn *evaluate;
	int level;
	int code;
} binaries[] = {
	{ "||", evaluate_logical, 1, 1 },
	{ "&&", evaluate_logical, 2, 0 },
	{ "|", evaluate_arithmetic, 3, '|' },
	{ "^", evaluate_arithmetic, 4, '^' },
	{ "&", evaluate_arithmetic, 5, '&' },
	{ "==", evaluate_comparison, 6, EQUAL },
	{ "!=", evaluate_comparison, 6, LESS | GREATER },
	{ "<<", evaluate_shift, 8, '<' },
	{ ">>", evaluate_shift, 8, '>' },
	{ "<=", evaluate_comparison, 7, LESS | EQUAL },
	{ ">=", evaluate_comparison, 7, GREATER | EQUAL },
	{ "<", evaluate_comparison, 7, LESS },
	{ ">", evaluate_comparison, 7, GREATER },
	{ "+", evaluate_arithmetic, 9, '+' },
	{ "-", evaluate_arithmetic, 9, '-' },
	{ "*", evaluate_arithmetic, 10, '*' },
	{ "/", evaluate_arithmetic, 10, '/' },
	{ "%", evaluate_arithmetic, 10, '%' },
};

static struct expr *parse_expression(struct parser *parser);

static void require(struct parser *parser, bool condition)
{
	if (condition)
		return;
	parser->failed = true;
	parser->at = "";
}

static char peek(struct parser *parser)
{
	parser->at += strspn(parser->at, " \t");
	return *parser->at;
}

static bool take(struct parser *parser, const char *token)
{
	if (!peek(parser) || strncmp(parser->at, token, strlen(token)))
		return false;
	parser->at += strlen(token);
	return true;
}

static char *take_word(struct parser *parser)
{
	size_t length = peek(parser) ? strspn(parser->at, IDENTIFIER_CHARACTERS) : 0;

	parser->at += length;
	return g_strndup(parser->at - length, length);
}

static struct expr *add_operand(struct parser *parser, struct expr *node, struct expr *operand)
{
	*(node->last ? &node->last->next : &node->first) = operand;
	node->last = operand;
	node->count++;
	node->height = MAX(node->height, operand->height + 1);
	require(parser, node->height <= DEPTH_MAX);
	return node;
}

/* `first` may be NULL. */
static struct expr *new_node(struct parser *parser, evaluate_fn *evaluator, int code,
			     struct expr *first)
{
	struct expr *node = g_new(struct expr, 1);

	g_ptr_array_add(parser->blocks, node);
	*node = (struct expr){ .evaluate = evaluator, .code = code };
	return first ? add_operand(parser, node, first) : node;
}

static struct expr *new_constant(struct parser *parser, struct operand value)
{
	struct expr *node = new_node(parser, evaluate_constant, 0, NULL);

	node->value = value;
	return node;
}

/* Expressions with commas between them, and perhaps one after them. */
static struct expr *parse_list(struct parser *parser, struct expr *list, char closing)
{
	while (peek(parser) != closing && !parser->failed) {
		add_operand(parser, list, parse_expression(parser));
		if (!take(parser, ","))
			break;
	}
	require(parser, peek(parser) == closing);
	parser->at += !!*parser->at;
	return list;
}

/*
 * A literal has the first of int, unsigned int, long and unsigned long that it may have and fits.
 */
static struct expr *parse_number(struct parser *parser)
{
	g_autofree char *word = take_word(parser);
	char *suffix;
	uint64_t number = g_ascii_strtoull(word, &suffix, 0);
	bool is_unsigned = strpbrk(suffix, "uU");
	bool is_long = strpbrk(suffix, "lL") ||
		       number > (is_unsigned || *word == '0' ? UINT32_MAX : INT32_MAX);

	require(parser, !suffix[strspn(suffix, "uUlL")]);
	is_unsigned |= number > (is_long ? INT64_MAX : INT32_MAX);
	return new_constant(parser, integer(number, is_long ? 8 : 4, !is_unsigned));
}

static struct expr *parse_quoted(struct parser *parser)
{
	bool is_character = *parser->at == '\'';
	char *text = format_unquote(&parser->at);

	require(parser, text && (!is_character || strlen(text) <= 1));
	if (!text)
		return new_node(parser, NULL, 0, NULL);
	g_ptr_array_add(parser->blocks, text);
	if (is_character)
		return new_constant(parser, integer((uint8_t)*text, sizeof(int), true));
	return new_constant(parser,
			    (struct operand){ strlen(text) + 1, (uint8_t *)text, .size = 1 });
}

static struct expr *parse_field(struct parser *parser)
{
	g_autofree char *name = take_word(parser);
	int index = format_find(parser->format, name);
	struct expr *node = new_node(parser, evaluate_array_field, index, NULL);
	const struct field *field;

	require(parser, index >= 0);
	if (index < 0)
		return node;
	if (!parser->uses->len || !memchr(parser->uses->data, index, parser->uses->len))
		g_byte_array_append(parser->uses, &(uint8_t){ index }, 1);
	field = &parser->format->fields[index];
	if (field_is_scalar(field))
		node->evaluate = evaluate_scalar_field;
	node->value.size = field_is_scalar(field) ? field->size : field->element_size;
	node->value.is_signed = field->is_signed;
	return node;
}

/* "unsigned long", "__u8", "int32_t". The size is 0 for any other name. */
static void add_type_word(struct operand *type, const char *word)
{
	static const struct {
		const char *word;
		uint8_t size;
		bool is_signed;
	} types[] = {
		{ "void", 1, false },	  { "bool", 1, false },	    { "char", 1, true },
		{ "short", 2, true },	  { "int", 4, true },	    { "long", 8, true },
		{ "signed", 4, true },	  { "unsigned", 4, false }, { "uint", 4, false },
		{ "size_t", 8, false },	  { "ssize_t", 8, true },   { "loff_t", 8, true },
		{ "u8", 1, false },	  { "u16", 2, false },	    { "u32", 4, false },
		{ "u64", 8, false },	  { "s8", 1, true },	    { "s16", 2, true },
		{ "s32", 4, true },	  { "s64", 8, true },	    { "uint8_t", 1, false },
		{ "uint16_t", 2, false }, { "uint32_t", 4, false }, { "uint64_t", 8, false },
		{ "int8_t", 1, true },	  { "int16_t", 2, true },   { "int32_t", 4, true },
		{ "int64_t", 8, true },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
		if (strcmp(word + strspn(word, "_"), types[i].word))
			continue;
		type->is_signed = types[i].is_signed && (type->is_signed || !type->size);
		if (!type->size || types[i].size != sizeof(int))
			type->size = types[i].size;
	}
}

/* Takes "(TYPE)" and returns a cast without an operand, or takes nothing and returns NULL. */
static struct expr *parse_type(struct parser *parser)
{
	struct expr cast = { .evaluate = evaluate_cast }, *node;
	struct parser ahead = *parser;
	unsigned int words = 0;

	if (!take(&ahead, "("))
		return NULL;
	for (; g_ascii_isalpha(peek(&ahead)) || *ahead.at == '_'; words++) {
		g_autofree char *word = take_word(&ahead);

		add_type_word(&cast.value, word);
		cast.code = strcmp(word, "bool") ? 0 : CAST_TO_BOOL;
	}
	while (take(&ahead, "*")) {
		if (cast.evaluate == evaluate_pointer_cast)
			cast.value = (struct operand){ .size = sizeof(uint64_t) };
		cast.evaluate = evaluate_pointer_cast;
	}
	if (!words || !take(&ahead, ")"))
		return NULL;
	/* An unknown name is a type only if no operator follows: "(jiffies) - 1" is no cast. */
	if (cast.evaluate == evaluate_cast && !cast.value.size &&
	    (!peek(&ahead) || !strchr(IDENTIFIER_CHARACTERS "(~", *ahead.at)))
		return NULL;
	parser->at = ahead.at;
	node = new_node(parser, NULL, 0, NULL);
	*node = cast;
	return node;
}

static struct expr *parse_name(struct parser *parser)
{
	g_autofree char *word = take_word(parser);
	g_autoptr(GString) name = g_string_new(word);
	struct expr *node;

	require(parser, *word);
	if (!strcmp(word, "REC") && take(parser, "->"))
		return parse_field(parser);
	if (!strcmp(word, "sizeof") && (node = parse_type(parser))) {
		require(parser, node->evaluate == evaluate_cast && node->value.size);
		return new_constant(parser, integer(node->value.size, sizeof(size_t), false));
	}
	node = new_node(parser, NULL, 0, NULL);
	if (!take(parser, "("))
		return node;
	g_string_replace(name, "__get_rel_", "__get_", 1);
	for (size_t i = 0; i < G_N_ELEMENTS(helpers); i++)
		if (!strcmp(name->str, helpers[i].name))
			*node = (struct expr){ .evaluate = helpers[i].evaluate, .code = i };
	if (g_str_has_prefix(word, "__get_") || !strcmp(word, "__print_dynamic_array")) {
		add_operand(parser, node, parse_field(parser));
		take(parser, ",");
	}
	return parse_list(parser, node, ')');
}

static struct expr *parse_primary(struct parser *parser)
{
	struct expr *node;

	if (g_ascii_isdigit(peek(parser)))
		return parse_number(parser);
	if (*parser->at == '"' || *parser->at == '\'')
		return parse_quoted(parser);
	if (take(parser, "{"))
		return parse_list(parser, new_node(parser, NULL, '{', NULL), '}');
	if (!take(parser, "("))
		return parse_name(parser);
	node = parse_expression(parser);
	require(parser, take(parser, ")"));
	return node;
}

static struct expr *parse_unary(struct parser *parser)
{
	struct expr *node;

	require(parser, ++parser->depth <= DEPTH_MAX);
	node = parse_type(parser);
	if (!node && peek(parser) && strchr("+-~!", *parser->at))
		node = new_node(parser, evaluate_unary, *parser->at++, NULL);
	if (node) {
		add_operand(parser, node, parse_unary(parser));
	} else {
		for (node = parse_primary(parser); take(parser, "[");) {
			node = new_node(parser, evaluate_index, 0, node);
			add_operand(parser, node, parse_expression(parser));
			require(parser, take(parser, "]"));
		}
	}
	parser->depth--;
	return node;
}

static const struct binary *peek_binary(struct parser *parser)
{
	for (size_t i = 0; peek(parser) && i < G_N_ELEMENTS(binaries); i++)
		if (!strncmp(parser->at, binaries[i].token, strlen(binaries[i].token)))
			return &binaries[i];
	return NULL;
}

/* Operands, joined by the operators from `level` up. */
static struct expr *parse_binary(struct parser *parser, int level)
{
	struct expr *node = parse_unary(parser);
	const struct binary *binary;

	while ((binary = peek_binary(parser)) && binary->level >= level) {
		take(parser, binary->token);
		node = new_node(parser, binary->evaluate, binary->code, node);
		add_operand(parser, node, parse_binary(parser, binary->level + 1));
	}
	return node;
}

static struct expr *parse_expression(struct parser *parser)
{
	struct expr *node = parse_binary(parser, 0);

	if (!take(parser, "?"))
		return node;
	parser->depth++;
	node = new_node(parser, evaluate_conditional, 0, node);
	add_operand(parser, node, parse_expression(parser));
	require(parser, take(parser, ":"));
	add_operand(parser, node, parse_expression(parser));
	parser->depth--;
	return node;
}

/* A field, perhaps under casts or __get_str(). */
static bool is_bare(const struct expr *node)
{
	while (node &&
	       (node->evaluate == evaluate_cast || node->evaluate == evaluate_pointer_cast ||
		node->evaluate == evaluate_first || node->evaluate == evaluate_by_type))
		node = node->first;
	return node &&
	       (node->evaluate == evaluate_scalar_field || node->evaluate == evaluate_array_field);
}

struct print_args *print_args_parse(const struct event_format *format, struct print_piece *piece)
{
	GPtrArray *blocks = g_ptr_array_new_with_free_func(g_free);
	struct parser parser = { format, piece->arguments, blocks, .uses = piece->uses };
	struct expr *arguments = parse_list(&parser, new_node(&parser, NULL, 0, NULL), '\0');

	if (parser.failed || arguments->count > PRINT_ARGS_MAX) {
		g_byte_array_set_size(piece->uses, 0);
		g_ptr_array_unref(blocks);
		return NULL;
	}
	piece->bare = arguments->count == 1 && is_bare(arguments->first);
	return g_memdup2(&(struct print_args){ blocks, arguments }, sizeof(struct print_args));
}

void print_args_free(struct print_args *args)
{
	g_ptr_array_unref(args->blocks);
	g_free(args);
}
