#include "live/events/tracepoint/vetting.h"

#include <stdlib.h>
#include <string.h>

#include "live/events/tracepoint/format.h"
#include "live/events/tracepoint/syntax.h"

#define DEPTH_MAX 256

struct vetting {
	const struct calculator *calculator;
	unsigned int depth;
};

static bool passes(struct vetting vetting, const struct tep_print_arg *arg, bool as_text);

static bool is_number(const char *text)
{
	return text && g_ascii_isdigit(text[*text == '-']);
}

static bool value_of(struct vetting vetting, const struct tep_print_arg *arg, uint64_t *value)
{
	return passes(vetting, arg, false) &&
	       vetting.calculator->run(vetting.calculator->context, arg, value);
}

static bool is_at_most(struct vetting vetting, const struct tep_print_arg *arg, uint64_t most)
{
	uint64_t value;

	return value_of(vetting, arg, &value) && value <= most;
}

static const struct tep_print_arg *without_casts(const struct tep_print_arg *arg)
{
	while (arg && arg->type == TEP_PRINT_TYPE)
		arg = arg->typecast.item;
	return arg;
}

static bool is_memory(const struct tep_print_arg *arg)
{
	return arg && (arg->type == TEP_PRINT_FIELD || arg->type == TEP_PRINT_DYNAMIC_ARRAY);
}

static const struct tep_print_arg *unshielded(const struct tep_print_arg *arg)
{
	while (arg && arg->type == TEP_PRINT_TYPE && !strcmp(arg->typecast.type, SYNTAX_SHIELD))
		arg = arg->typecast.item;
	return arg;
}

static bool is_unsigned_word(const struct tep_print_arg *arg)
{
	arg = unshielded(arg);
	if (arg && arg->type == TEP_PRINT_OP && !strcmp(arg->op.op, "-"))
		arg = unshielded(arg->op.right);
	if (arg && arg->type == TEP_PRINT_TYPE)
		return g_str_has_prefix(arg->typecast.type, "unsigned long");
	return arg && arg->type == TEP_PRINT_ATOM && strstr(arg->atom.atom, "UL");
}

/* The library compares and divides without sign. */
static bool needs_no_sign(struct vetting vetting, const struct tep_print_arg_op *op)
{
	if (is_unsigned_word(op->left) || is_unsigned_word(op->right))
		return passes(vetting, op->left, false) && passes(vetting, op->right, false);
	return is_at_most(vetting, op->left, INT64_MAX) &&
	       is_at_most(vetting, op->right, INT64_MAX);
}

static bool operation_passes(struct vetting vetting, const struct tep_print_arg_op *op,
			     bool as_text)
{
	static const char *const by_sign[] = { "<", ">", "<=", ">=", "/", "%", NULL };
	uint64_t value;

	if (!strcmp(op->op, "?"))
		return op->right && op->right->type == TEP_PRINT_OP &&
		       value_of(vetting, op->left, &value) &&
		       passes(vetting, value ? op->right->op.left : op->right->op.right, as_text);
	/* The library parses ^, but gives 0 for it. */
	if (as_text || !strcmp(op->op, "^"))
		return false;
	if (!strcmp(op->op, "["))
		return is_memory(without_casts(op->left)) &&
		       is_at_most(vetting, op->right, VETTING_COUNT_MAX);
	if (strchr("/%", op->op[0]) && (!value_of(vetting, op->right, &value) || !value))
		return false;
	if (g_strv_contains(by_sign, op->op))
		return needs_no_sign(vetting, op);
	return passes(vetting, op->left, false) && passes(vetting, op->right, false);
}

/* The library reads no minus in a table, so those values are respelt as it would store them. */
static void respell_negatives(struct tep_print_flag_sym *entry)
{
	for (char *value; entry; entry = entry->next) {
		if (!is_number(entry->value) || entry->value[0] != '-' ||
		    asprintf(&value, "%llu", strtoull(entry->value, NULL, 0)) < 0)
			continue;
		free(entry->value);
		entry->value = value;
	}
}

/* A name without a value stands for -1 there, and among flags for "none". */
static bool table_passes(struct vetting vetting, const struct tep_print_arg *arg,
			 struct tep_print_flag_sym *entry, uint64_t mistaken)
{
	uint64_t value;

	respell_negatives(entry);

	while (entry && is_number(entry->value))
		entry = entry->next;
	return entry ? value_of(vetting, arg, &value) && value != mistaken
		     : passes(vetting, arg, false);
}

static bool passes(struct vetting vetting, const struct tep_print_arg *arg, bool as_text)
{
	if (!arg || ++vetting.depth > DEPTH_MAX)
		return false;
	switch (arg->type) {
	case TEP_PRINT_NULL:
	case TEP_PRINT_FIELD:
		return true;
	case TEP_PRINT_ATOM:
		return as_text || is_number(arg->atom.atom);
	case TEP_PRINT_TYPE:
		return !as_text && passes(vetting, arg->typecast.item, false);
	case TEP_PRINT_OP:
		return operation_passes(vetting, &arg->op, as_text);
	case TEP_PRINT_FLAGS:
		return as_text && table_passes(vetting, arg->flags.field, arg->flags.flags, 0);
	case TEP_PRINT_SYMBOL:
		return as_text &&
		       table_passes(vetting, arg->symbol.field, arg->symbol.symbols, UINT64_MAX);
	case TEP_PRINT_HEX:
	case TEP_PRINT_HEX_STR:
		return as_text && is_memory(arg->hex.field) &&
		       is_at_most(vetting, arg->hex.size, VETTING_COUNT_MAX);
	case TEP_PRINT_INT_ARRAY:
		return as_text && is_memory(arg->int_array.field) &&
		       is_at_most(vetting, arg->int_array.count, VETTING_COUNT_MAX) &&
		       is_at_most(vetting, arg->int_array.el_size, sizeof(uint64_t));
	case TEP_PRINT_STRING:
	case TEP_PRINT_BITMASK:
	case TEP_PRINT_CPUMASK:
		return as_text;
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		return !as_text;
	default:
		return false;
	}
}

/* A field, or a number other than 0 with nothing else in its parentheses. */
static bool is_safe_divisor(const char *text)
{
	size_t opening = strspn(text, "( ");
	char *end;

	if (g_str_has_prefix(text + opening, "REC->"))
		return true;
	if (!g_ascii_isdigit(text[opening]) || !(uint32_t)g_ascii_strtoull(text + opening, &end, 0))
		return false;
	end += strspn(end, "UL");
	for (size_t i = 0; i < opening; i++)
		if (text[i] == '(' && *end++ != ')')
			return false;
	return true;
}

bool vetting_passes_text(const char *conversion, const char *arguments)
{
	/* The library's parser reads freed memory at a sizeof. */
	if (strstr(arguments, "sizeof"))
		return false;

	/* It also works out constants. */
	for (const char *at = arguments; (at = strpbrk(at, "/%\"'")); at++) {
		if (*at == '"' || *at == '\'')
			at = print_fmt_skip_quoted(at);
		else if (!is_safe_divisor(at + 1))
			return false;
		if (!*at)
			return false;
	}
	for (const char *at = conversion; *at; at++)
		if (strspn(at, G_CSET_DIGITS) > 3)
			return false;
	return true;
}

bool vetting_passes(const struct tep_event *event, const struct calculator *calculator)
{
	const struct vetting vetting = { calculator, 0 };
	const struct tep_print_arg *arg = event->print_fmt.args;
	const char *pointer = strchr(event->print_fmt.format, 'p');

	for (; arg->next; arg = arg->next)
		if (!is_at_most(vetting, arg, VETTING_COUNT_MAX)) /* a width */
			return false;
	if (!pointer)
		return passes(vetting, arg, g_str_has_suffix(event->print_fmt.format, "s"));

	/* These print what the pointer leads to: network addresses and UUIDs. */
	if (pointer[1] && strchr("IiMmU", pointer[1]))
		return arg->type == TEP_PRINT_FIELD;
	return (!pointer[1] || strchr("SsFfKx", pointer[1])) && passes(vetting, arg, false);
}
