#include "live/events/tracepoint/printk.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "live/events/tracepoint/print_args.h"
#include "mmap_ring/sys/tracefs.h"
#include "symbols/core/arch.h"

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
					    print_fmt_unquote(&quoted));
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

bool printk_piece(GString *text, const struct tracepoint_hit *hit, const struct print_piece *piece)
{
	size_t length = text->len;

	if (piece->args && append_piece(text, hit, piece))
		return true;
	g_string_truncate(text, length);
	return false;
}
