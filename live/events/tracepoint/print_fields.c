#include "live/events/tracepoint/print_fields.h"

#include <inttypes.h>

#include "live/events/tracepoint/printk.h"

#define FAULT "(fault)"

typedef void field_printer(GString *text, const struct tracepoint_hit *hit,
			   const struct field *field, const struct field_value *value);

static void print_number(GString *text, G_GNUC_UNUSED const struct tracepoint_hit *hit,
			 const struct field *field, const struct field_value *value)
{
	g_string_append_printf(text, field->is_signed ? "%" PRId64 : "%" PRIu64,
			       field_value_number(value, field, 0));
}

static void print_pointer(GString *text, G_GNUC_UNUSED const struct tracepoint_hit *hit,
			  const struct field *field, const struct field_value *value)
{
	g_string_append_printf(text, "0x%" PRIx64, field_value_number(value, field, 0));
}

static void print_array(GString *text, G_GNUC_UNUSED const struct tracepoint_hit *hit,
			const struct field *field, const struct field_value *value)
{
	unsigned int step = field->element_size;

	if (step == 1 || value->size % step) {
		for (unsigned int at = 0; at < value->size; at++)
			g_string_append_printf(text, at ? " %02x" : "%02x", value->bytes[at]);
		return;
	}
	g_string_append_c(text, '{');
	for (unsigned int at = 0; at < value->size; at += step)
		g_string_append_printf(text, field->is_signed ? "%s%" PRId64 : "%s0x%" PRIx64,
				       at ? "," : "", field_value_number(value, field, at));
	g_string_append_c(text, '}');
}

static void print_string(GString *text, const struct tracepoint_hit *hit,
			 G_GNUC_UNUSED const struct field *field, const struct field_value *value)
{
	const char *string = (const char *)value->bytes;

	/* A probe that could not read the string stores not even its NUL. */
	if (!value->size && hit->format->of_probe)
		g_string_append(text, FAULT);
	else
		g_string_append_len(text, string, strnlen(string, value->size));
}

static void print_code(GString *text, const struct tracepoint_hit *hit, const struct field *field,
		       const struct field_value *value)
{
	uint64_t offset;

	if (!field_value_append_symbol(text, hit, value, &offset))
		print_pointer(text, hit, field, value);
	/* A return probe may stand on any of its function's exits. */
	else if (offset && strcmp(field->name, "__probe_func"))
		g_string_append_printf(text, "+0x%" PRIx64, offset);
}

static void print_syscall(GString *text, const struct tracepoint_hit *hit,
			  const struct field *field, const struct field_value *value)
{
	const char *name = syscall_name(field_value_number(value, field, 0), value->abi);

	if (name)
		g_string_append(text, name);
	else
		print_number(text, hit, field, value);
}

static void print_ioctl(GString *text, G_GNUC_UNUSED const struct tracepoint_hit *hit,
			const struct field *field, const struct field_value *value)
{
	ioctl_name_append(text, field_value_number(value, field, 0));
}

static const struct {
	field_printer *print;
	bool overrides; /* it says more than any conversion of the bare field */
} printers[] = {
	[FIELD_NUMBER] = { print_number, false },    [FIELD_POINTER] = { print_pointer, false },
	[FIELD_ARRAY] = { print_array, false },	     [FIELD_STRING] = { print_string, false },
	[FIELD_KERNEL_CODE] = { print_code, false }, [FIELD_PROBED_CODE] = { print_code, true },
	[FIELD_SYSCALL] = { print_syscall, true },   [FIELD_TASK_SYSCALL] = { print_syscall, true },
	[FIELD_IOCTL] = { print_ioctl, true },
};

static void print_by_type(GString *text, const struct tracepoint_hit *hit, unsigned int index)
{
	const struct field *field = &hit->format->fields[index];

	if (hit->values[index].state == VALUE_KEPT)
		printers[field->kind].print(text, hit, field, &hit->values[index]);
	else
		g_string_append(text,
				hit->values[index].state == VALUE_FAULT ? FAULT : NAME_NO_VALUE);
}

static bool print_piece(GString *text, const struct tracepoint_hit *hit,
			const struct print_piece *piece)
{
	const struct field *bare = piece->bare ? &hit->format->fields[piece->uses->data[0]] : NULL;
	bool faulted = bare && hit->values[piece->uses->data[0]].state == VALUE_FAULT;

	for (unsigned int i = 0; i < piece->uses->len && !faulted; i++)
		if (hit->values[piece->uses->data[i]].state != VALUE_KEPT)
			return false;
	if (faulted || (bare && printers[bare->kind].overrides)) {
		if (g_str_has_suffix(text->str, "0x"))
			g_string_truncate(text, text->len - 2);
	} else if (!bare || bare->kind != FIELD_STRING || strcmp(piece->conversion, "%s")) {
		if (printk_piece(text, hit, piece))
			return true;
	}
	if (bare)
		print_by_type(text, hit, piece->uses->data[0]);
	return bare;
}

/* By itself, a number must show its base. */
static const char *prefix_of(const struct print_piece *piece, unsigned int count)
{
	char last = piece->conversion[strlen(piece->conversion) - 1];

	if (strpbrk(piece->conversion, "#p"))
		return "";
	if (last == 'x' || last == 'X')
		return count == 1 || g_str_has_suffix(piece->literal, "0x") ? "0x" : "";
	return last == 'o' && g_str_has_suffix(piece->literal, "0") ? "0" : "";
}

/* The text between pieces may open a bracket that the text after them closes. */
static void close_brackets(GString *text)
{
	for (const char *pair = "()[]"; *pair; pair += 2)
		if (strrchr(text->str, pair[0]) && !strchr(strrchr(text->str, pair[0]), pair[1]))
			g_string_append_c(text, pair[1]);
}

static bool print_run(GString *text, const struct tracepoint_hit *hit, const struct field *field)
{
	const struct print_piece *run = &hit->format->pieces[field->first_piece];

	g_string_append(text, prefix_of(run, field->piece_count));
	for (unsigned int i = 0; i < field->piece_count; i++) {
		g_string_append(text, i ? run[i].literal : "");
		if (!print_piece(text, hit, &run[i]))
			return false;
	}
	if (field->kind == FIELD_STRING)
		return true;
	if (field->piece_count > 1)
		close_brackets(text);
	g_string_set_size(text, strlen(g_strstrip(text->str)));
	return text->len;
}

void print_field(GString *text, const struct tracepoint_hit *hit, unsigned int field)
{
	const struct field *described = &hit->format->fields[field];

	if (described->piece_count && print_run(text, hit, described))
		return;
	g_string_truncate(text, 0);
	print_by_type(text, hit, field);
}

static bool print_pieces(GString *text, const struct tracepoint_hit *hit)
{
	const struct event_format *format = hit->format;

	for (unsigned int i = 0; i < format->piece_count; i++) {
		g_string_append(text, format->pieces[i].literal);
		if (!print_piece(text, hit, &format->pieces[i]))
			return false;
	}
	g_string_append(text, format->ending);
	return true;
}

void print_event(GString *text, const struct tracepoint_hit *hit)
{
	g_autoptr(GString) value = NULL;

	if (hit->format->ending && print_pieces(text, hit))
		return;
	g_string_truncate(text, 0);
	value = g_string_new(NULL);
	for (unsigned int i = 0; i < hit->format->field_count; i++) {
		print_field(g_string_truncate(value, 0), hit, i);
		g_string_append_printf(text, "%s%s=%s", i ? " " : "", hit->format->fields[i].name,
				       value->str);
	}
}
