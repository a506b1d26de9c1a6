#include "live/events/tracepoint/print_fields.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "live/events/tracepoint/print_args.h"
#include "mmap_ring/sys/tracefs.h"
#include "symbols/core/arch.h"

#define FAULT "(fault)"

/* One conversion, as the kernel's vsnprintf() prints it */

/* "%-08.3lx", taken apart. */
struct conversion {
	char flags[8];
	int width;	   /* negative to pad on the right */
	int precision;	   /* negative for none */
	unsigned int size; /* of the integer that it takes */
	const char *name;  /* "x", or "pI4" */
};

/* Takes digits, or a `*` and its argument. */
static bool take_count(const char **at, const struct operand **argument, int *count)
{
	int64_t value;

	if (**at == '*') {
		(*at)++;
		value = (*argument)->bytes ? INT64_MAX : (int)(*argument)->number;
		(*argument)++;
	} else {
		value = g_ascii_strtoll(*at, (char **)at, 10);
	}
	*count = (int)value;
	return ABS(value) <= PRINT_COUNT_MAX;
}

/* Moves `argument` past a width and a precision. */
static bool parse_conversion(const char *at, const struct operand **argument,
			     struct conversion *conversion)
{
	size_t flags = strspn(++at, "-+ #0");

	*conversion = (struct conversion){ .precision = -1, .size = sizeof(int) };
	memcpy(conversion->flags, at, MIN(flags, sizeof(conversion->flags) - 1));
	at += flags;
	if (!take_count(&at, argument, &conversion->width))
		return false;
	if (*at == '.') {
		at++;
		if (!take_count(&at, argument, &conversion->precision))
			return false;
		conversion->precision = MAX(conversion->precision, 0);
	}
	if (strchr(conversion->flags, '-'))
		conversion->width = -ABS(conversion->width);
	for (; strchr("hlLzZ", *at); at++)
		conversion->size = *at == 'h' ? conversion->size / 2 : sizeof(uint64_t);
	conversion->name = at;
	return true;
}

static void append_number(GString *text, const struct conversion *conversion, uint64_t number)
{
	unsigned int spare = 64 - 8 * conversion->size;
	char format[sizeof(conversion->flags) + sizeof("%*.*llx")];

	number <<= spare;
	number = strchr("di", *conversion->name) ? (uint64_t)((int64_t)number >> spare)
						 : number >> spare;
	g_snprintf(format, sizeof(format), "%%%s*.*ll%c", conversion->flags, *conversion->name);
	g_string_append_printf(text, format, conversion->width, conversion->precision, number);
}

/* Reads tracefs's printk_formats. A module's strings are left out: its addresses get reused. */
static GHashTable *read_kernel_strings(void)
{
	GHashTable *strings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	SCOPED_FD int tracefs = tracefs_open(&kernel_linux, NULL);
	g_autofree char *list = tracefs < 0 ? NULL : tracefs_read_file(tracefs, "printk_formats");

	for (char *rest = list, *line; (line = strsep(&rest, "\n"));) {
		uint64_t address = g_ascii_strtoull(line, &line, 16);
		const char *quoted = g_str_has_prefix(line, " : \"") ? line + strlen(" : ") : NULL;

		if (quoted && address < ARCH_MODULES_START)
			g_hash_table_insert(strings, GSIZE_TO_POINTER(address),
					    format_unquote(&quoted));
	}
	return strings;
}

static void append_string(GString *text, const struct conversion *conversion,
			  const struct tracepoint_hit *hit, const struct operand *value)
{
	const char *string = (const char *)value->bytes;
	size_t length = string ? value->number : INT_MAX;
	char address[2 * sizeof(uint64_t) + 1];

	if (!string && hit->kernel_strings) {
		*hit->kernel_strings = *hit->kernel_strings ?: read_kernel_strings();
		string = g_hash_table_lookup(*hit->kernel_strings, GSIZE_TO_POINTER(value->number));
	}
	if (!string) {
		g_snprintf(address, sizeof(address), "%" PRIx64, value->number);
		string = address;
	}
	g_string_append_printf(text, "%*.*s", conversion->width,
			       (int)MIN(length, (unsigned int)conversion->precision), string);
}

/* Addresses are reused, so the name comes from the frames that this very sample has. */
static bool append_symbol(GString *text, const struct tracepoint_hit *hit, const GByteArray *uses,
			  uint64_t address, bool with_offset)
{
	for (unsigned int i = 0; i < uses->len; i++) {
		const struct field_value *value = &hit->values[uses->data[i]];
		uint64_t offset;

		if (field_value_number(value, &hit->format->fields[uses->data[i]], 0) != address ||
		    !field_value_append_symbol(text, hit, value, &offset))
			continue;
		if (with_offset)
			g_string_append_printf(text, "+0x%" PRIx64, offset);
		return true;
	}
	return false;
}

static bool append_ip_address(GString *text, int family, const uint8_t *bytes)
{
	char address[INET6_ADDRSTRLEN];

	g_string_append(text, inet_ntop(family, bytes, address, sizeof(address)));
	return true;
}

/* %pISc, and %pISpc with the port. */
static bool append_sockaddr(GString *text, const struct operand *value, bool with_port)
{
	union {
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} address = {};

	memcpy(&address, value->bytes, MIN(value->number, sizeof(address)));
	if (address.v4.sin_family == AF_INET && value->number >= sizeof(address.v4)) {
		append_ip_address(text, AF_INET, (uint8_t *)&address.v4.sin_addr);
	} else if (address.v6.sin6_family == AF_INET6 && value->number >= sizeof(address.v6)) {
		g_string_append(text, with_port ? "[" : "");
		append_ip_address(text, AF_INET6, address.v6.sin6_addr.s6_addr);
		g_string_append(text, with_port ? "]" : "");
	} else {
		return false;
	}
	if (with_port)
		g_string_append_printf(text, ":%u", ntohs(address.v4.sin_port));
	return true;
}

/* The kinds of %p that print what the pointer leads to. */
static bool append_pointee(GString *text, const char *name, const struct operand *value)
{
	/* A hex digit in a layout is the index of a byte. */
	static const struct {
		const char *name;
		const char *byte_format;
		const char *layout;
	} kinds[] = {
		{ "pI4", "%u", "0.1.2.3" },
		{ "pi4", "%03u", "0.1.2.3" },
		{ "pI6", "%02x", "01:23:45:67:89:ab:cd:ef" },
		{ "pi6", "%02x", "0123456789abcdef" },
		{ "pM", "%02x", "0:1:2:3:4:5" },
		{ "pMR", "%02x", "5:4:3:2:1:0" },
		{ "pm", "%02x", "012345" },
		{ "pU", "%02x", "0123-45-67-89-abcdef" },
		{ "pUb", "%02x", "0123-45-67-89-abcdef" },
		{ "pUB", "%02X", "0123-45-67-89-abcdef" },
		{ "pUl", "%02x", "3210-54-76-89-abcdef" },
		{ "pUL", "%02X", "3210-54-76-89-abcdef" },
	};

	if (!strcmp(name, "pI6c"))
		return value->number >= 16 && append_ip_address(text, AF_INET6, value->bytes);
	if (!strcmp(name, "pISc") || !strcmp(name, "pISpc"))
		return append_sockaddr(text, value, !strcmp(name, "pISpc"));
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		if (strcmp(name, kinds[i].name))
			continue;
		for (const char *at = kinds[i].layout; *at; at++) {
			int index = g_ascii_xdigit_value(*at);

			if (index < 0)
				g_string_append_c(text, *at);
			else if ((uint64_t)index < value->number)
				g_string_append_printf(text, kinds[i].byte_format,
						       value->bytes[index]);
			else
				return false;
		}
		return true;
	}
	return false;
}

static bool append_pointer(GString *text, const struct tracepoint_hit *hit,
			   const struct print_piece *piece, const char *name, uint64_t address)
{
	if (name[1] && strchr("SsFf", name[1])) {
		if (!append_symbol(text, hit, piece->uses, address, g_ascii_isupper(name[1])))
			g_string_append_printf(text, "0x%" PRIx64, address);
		return true;
	}
	g_string_append_printf(text, address ? "0x%" PRIx64 : "(nil)", address);
	return strchr("Kx", name[1]);
}

static bool append_piece(GString *text, const struct tracepoint_hit *hit,
			 const struct print_piece *piece)
{
	struct operand arguments[PRINT_ARGS_MAX] = {};
	const struct operand *value = arguments;
	g_autoptr(GString) scratch = g_string_new(NULL);
	unsigned int count = print_args_evaluate(piece->args, hit->values, scratch, arguments);
	struct conversion conversion;

	if (!parse_conversion(piece->conversion, &value, &conversion) ||
	    value + 1 != arguments + count)
		return false;
	if (*conversion.name == 's')
		append_string(text, &conversion, hit, value);
	else if (value->bytes)
		return append_pointee(text, conversion.name, value);
	else if (*conversion.name == 'p')
		return append_pointer(text, hit, piece, conversion.name, value->number);
	else if (*conversion.name == 'c')
		g_string_append_c(text, (char)value->number ?: ' ');
	else
		append_number(text, &conversion, value->number);
	return true;
}

/* Its fields must all be kept. False if its value cannot be told for sure. */
static bool print_conversion(GString *text, const struct tracepoint_hit *hit,
			     const struct print_piece *piece)
{
	size_t length = text->len;

	if (piece->args && append_piece(text, hit, piece))
		return true;
	g_string_truncate(text, length);
	return false;
}

/* Fields by their types, and whole events */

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
		if (print_conversion(text, hit, piece))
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
