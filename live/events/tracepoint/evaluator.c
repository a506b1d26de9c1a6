#include "live/events/tracepoint/evaluator.h"

#include <event-parse.h>
#include <stdlib.h>

#include "live/events/tracepoint/address_symbol.h"
#include "live/events/tracepoint/syntax.h"
#include "live/events/tracepoint/vetting.h"
#include "mmap_ring/sys/tracefs.h"
#include "symbols/core/arch.h"

#define HEADER_BYTES 8
#define RECORD_BYTES_MAX UINT16_MAX /* what a __data_loc can reach */

struct evaluator {
	struct tep_handle *tep;
	struct trace_seq output;
	GHashTable *events; /* by piece; NULL for one that cannot be parsed */
	uint16_t last_id;
	bool live;
	struct tep_event *calculator;
	uint8_t *record; /* zero between uses, for VETTING_REACH past the longest one */

	/* Of the piece that is being printed. */
	const struct tracepoint_hit *hit;
	const struct print_piece *piece;
	struct address_symbol function;
};

struct evaluator *evaluator_new(bool live)
{
	struct evaluator *evaluator = g_new0(struct evaluator, 1);

	evaluator->live = live;
	return evaluator;
}

void evaluator_free(struct evaluator *evaluator)
{
	if (evaluator->tep) {
		tep_free(evaluator->tep);
		trace_seq_destroy(&evaluator->output);
		g_hash_table_unref(evaluator->events);
	}
	g_free(evaluator->record);
	g_free(evaluator);
}

/* Addresses are reused, so the answer comes from the frames that this very sample has. */
static char *resolve(void *context, unsigned long long *address, char **module)
{
	struct evaluator *evaluator = context;
	const struct tracepoint_hit *hit = evaluator->hit;
	const GByteArray *uses = evaluator->piece->uses;

	function_clear(&evaluator->function);
	for (unsigned int i = 0; i < uses->len; i++) {
		const struct field_value *value = &hit->values[uses->data[i]];

		if (value->frame &&
		    field_value_number(value, &hit->format->fields[uses->data[i]], 0) == *address &&
		    address_symbol_find(&evaluator->function, value->frame, hit->cache)) {
			*address -= evaluator->function.offset;
			*module = evaluator->function.module;
			break;
		}
	}
	return evaluator->function.name;
}

/* The library extends no signs, so signed fields are handed over as whole words. */
static unsigned int slot_size(const struct field *field)
{
	if (field_is_scalar(field))
		return field->is_signed ? sizeof(uint64_t) : field->size;
	return field->storage == FIELD_IN_PLACE ? field->size : sizeof(uint32_t);
}

/* With room for a NUL after it. */
static unsigned int slot_stride(const struct field *field)
{
	return slot_size(field) / sizeof(uint64_t) * sizeof(uint64_t) + sizeof(uint64_t);
}

static void declare(GString *text, const struct field *field, unsigned int offset)
{
	static const char *const integers[] = { [1] = "u8", [2] = "u16", [4] = "u32", [8] = "u64" };
	const char *type = field->kind == FIELD_STRING ? "char" : integers[field->element_size];

	if (field_is_scalar(field))
		g_string_append_printf(text, "\tfield:%s %s;", integers[slot_size(field)],
				       field->name);
	else if (field->storage == FIELD_IN_PLACE)
		g_string_append_printf(text, "\tfield:%s %s[%u];", type, field->name,
				       field->size / field->element_size);
	else
		g_string_append_printf(text, "\tfield:__data_loc %s[] %s;", type, field->name);
	g_string_append_printf(text, "\toffset:%u;\tsize:%u;\tsigned:0;\n", offset,
			       slot_size(field));
}

/* The library lacks %c, so it is asked for the number. */
static bool is_character(const char *conversion)
{
	return g_str_has_suffix(conversion, "c") && !strchr(conversion, 'p');
}

/* Says in other words what the library does not understand. */
static void reword(GString *text, bool of_character)
{
	static const char *const words[][2] = {
		{ "__get_rel_", "__get_" },	  { "sizeof(u8)", "1" },
		{ "sizeof(u16)", "2" },		  { "sizeof(u32)", "4" },
		{ "sizeof(u64)", "8" },		  { "sizeof(int)", "4" },
		{ "sizeof(unsigned int)", "4" },  { "sizeof(long)", "8" },
		{ "sizeof(unsigned long)", "8" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		g_string_replace(text, words[i][0], words[i][1], 0);
	for (size_t at = 0; of_character && at + 2 < text->len; at++) {
		char code[sizeof("0x00")];

		if (text->str[at] != '\'' || text->str[at + 2] != '\'')
			continue;
		snprintf(code, sizeof(code), "0x%02x", (uint8_t)text->str[at + 1]);
		g_string_insert(g_string_erase(text, at, 3), at, code);
	}
}

static struct tep_event *parse(struct evaluator *evaluator, const char *fields,
			       const char *conversion, const char *arguments)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GString) reworded = g_string_new(arguments);
	g_autofree char *bracketed = NULL;
	struct tep_event *event = NULL;

	reword(reworded, is_character(conversion));
	if (is_character(conversion))
		conversion = "%hhu";
	bracketed = syntax_bracket(reworded->str);
	if (evaluator->last_id == UINT16_MAX || !bracketed ||
	    !vetting_passes_text(conversion, reworded->str))
		return NULL;
	g_string_printf(text,
			"name: piece\nID: %u\nformat:\n"
			"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
			"%s\nprint fmt: \"%s\", %s\n",
			++evaluator->last_id, fields, conversion, bracketed);
	if (tep_parse_format(evaluator->tep, &event, text->str, text->len, "ktop") || !event)
		return NULL;
	return event->flags & TEP_EVENT_FL_FAILED || !event->print_fmt.args ? NULL : event;
}

/* For pointers that print as %s. A module's strings are left out: its addresses get reused. */
static void read_strings(struct evaluator *evaluator)
{
	SCOPED_FD int tracefs = tracefs_open(&kernel_linux, NULL);
	g_autofree char *list = tracefs < 0 ? NULL : tracefs_read_file(tracefs, "printk_formats");

	for (char *rest = list, *line; (line = strsep(&rest, "\n"));) {
		uint64_t address = g_ascii_strtoull(line, &line, 16);

		if (address && address < ARCH_MODULES_START && g_str_has_prefix(line, " : \"") &&
		    g_str_has_suffix(line + strlen(" : \""), "\""))
			tep_register_print_string(evaluator->tep, line + strlen(" : "), address);
	}
}

static void set_up(struct evaluator *evaluator)
{
	enum tep_endian endian = tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN;

	tep_set_loglevel(TEP_LOG_NONE);
	evaluator->tep = tep_alloc();
	if (!evaluator->tep)
		g_error("out of memory");
	tep_set_long_size(evaluator->tep, sizeof(long));
	tep_set_file_bigendian(evaluator->tep, endian);
	tep_set_local_bigendian(evaluator->tep, endian);
	tep_set_function_resolver(evaluator->tep, resolve, evaluator);
	if (evaluator->live)
		read_strings(evaluator);
	trace_seq_init(&evaluator->output);
	evaluator->events = g_hash_table_new(NULL, NULL);
	evaluator->record = g_malloc0(RECORD_BYTES_MAX + VETTING_REACH);
	evaluator->calculator = parse(evaluator, "", "%llu", "0");
}

static struct tep_event *event_of(struct evaluator *evaluator, const struct event_format *format,
				  const struct print_piece *piece)
{
	g_autoptr(GString) fields = NULL;
	unsigned int offset = HEADER_BYTES;
	void *event = NULL;

	if (g_hash_table_lookup_extended(evaluator->events, piece, NULL, &event))
		return event;
	fields = g_string_new(NULL);
	for (unsigned int i = 0; i < piece->uses->len; i++) {
		declare(fields, &format->fields[piece->uses->data[i]], offset);
		offset += slot_stride(&format->fields[piece->uses->data[i]]);
	}
	if (offset < RECORD_BYTES_MAX)
		event = parse(evaluator, fields->str, piece->conversion, piece->arguments);
	g_hash_table_insert(evaluator->events, (void *)piece, event);
	return event;
}

/* Sets how far the record was written, also if it does not all fit. */
static bool lay_out(uint8_t *record, const struct tracepoint_hit *hit, const GByteArray *uses,
		    int *size)
{
	unsigned int slot = HEADER_BYTES;

	*size = HEADER_BYTES;
	for (unsigned int i = 0; i < uses->len; i++)
		*size += slot_stride(&hit->format->fields[uses->data[i]]);
	for (unsigned int i = 0; i < uses->len; i++) {
		const struct field *field = &hit->format->fields[uses->data[i]];
		const struct field_value *value = &hit->values[uses->data[i]];

		if (field_is_scalar(field) && field->is_signed) {
			struct field whole = *field;

			whole.element_size = field->size;
			memcpy(record + slot, &(uint64_t){ field_value_number(value, &whole, 0) },
			       8);
		} else if (field->storage == FIELD_IN_PLACE && field->size) {
			memcpy(record + slot, value->bytes, value->size);
		} else if (field->size && *size + value->size < RECORD_BYTES_MAX - 8) {
			memcpy(record + slot, &(uint32_t){ (uint32_t)value->size << 16 | *size },
			       4);
			memcpy(record + *size, value->bytes, value->size);
			*size += value->size / 8 * 8 + 8;
		} else {
			return false;
		}
		slot += slot_stride(field);
	}
	return true;
}

/* The text lasts until the next call. */
static const char *run(struct evaluator *evaluator, struct tep_event *event)
{
	struct tep_record record = { .data = evaluator->record, .size = RECORD_BYTES_MAX };

	memcpy(evaluator->record, &(uint16_t){ event->id }, sizeof(uint16_t));
	trace_seq_reset(&evaluator->output);
	tep_print_event(evaluator->tep, &evaluator->output, &record, "%s", TEP_PRINT_INFO);
	trace_seq_terminate(&evaluator->output);
	return event->flags & TEP_EVENT_FL_FAILED ? NULL : evaluator->output.buffer;
}

/* The library has no call for the value of an expression, so the calculator prints it. */
static bool calculate(void *context, const struct tep_print_arg *expression, uint64_t *value)
{
	struct evaluator *evaluator = context;
	struct tep_print_arg *argument = evaluator->calculator->print_fmt.args, own = *argument;
	const char *text;

	*argument = *expression;
	argument->next = NULL;
	text = run(evaluator, evaluator->calculator);
	*argument = own;
	evaluator->calculator->flags &= ~TEP_EVENT_FL_FAILED;
	return text && g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, value, NULL);
}

bool evaluator_print(struct evaluator *evaluator, GString *text, const struct tracepoint_hit *hit,
		     const struct print_piece *piece)
{
	const char *printed = NULL;
	struct tep_event *event;
	int size;

	if (!evaluator->tep)
		set_up(evaluator);
	event = event_of(evaluator, hit->format, piece);
	if (!event || !evaluator->calculator)
		return false;
	evaluator->hit = hit;
	evaluator->piece = piece;
	if (lay_out(evaluator->record, hit, piece->uses, &size) &&
	    vetting_passes(event, &(struct calculator){ calculate, evaluator }))
		printed = run(evaluator, event);
	if (printed && is_character(piece->conversion))
		g_string_append_c(text, (uint8_t)strtoul(printed, NULL, 10) ?: ' ');
	else if (printed)
		g_string_append(text, printed);
	function_clear(&evaluator->function);
	memset(evaluator->record, 0, size);
	return printed;
}
