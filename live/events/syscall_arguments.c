#include "live/events/syscall_arguments.h"

#include <inttypes.h>

#include "live/events/tracepoint/format.h"
#include "mmap_ring/sys/tracefs.h"

/* A larger number of an unknown type is more likely an address or a mask than a count. */
#define DECIMAL_MAX (INT64_C(1) << 31)

static void free_format(void *format)
{
	if (format)
		format_free(format);
}

GHashTable *syscall_arguments_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_format);
}

static const struct event_format *format_of(GHashTable *known, const char *name)
{
	if (!g_hash_table_contains(known, name)) {
		SCOPED_FD int tracefs = tracefs_open(&kernel_linux, NULL);
		g_autofree char *text =
			tracefs_read_file(tracefs, "events/syscalls/sys_enter_%s/format", name);

		g_hash_table_insert(known, g_strdup(name), text ? format_parse(text) : NULL);
	}
	return g_hash_table_lookup(known, name);
}

/* The kernel ignores the upper half of such an argument's register. */
static bool is_int(const char *type)
{
	static const char *const types[] = { "int",   "unsigned int", "u32",
					     "pid_t", "clockid_t",    NULL };

	return g_strv_contains(types,
			       g_str_has_prefix(type, "const ") ? strchr(type, ' ') + 1 : type);
}

static void print_argument(GString *text, const struct field *field, uint64_t value)
{
	bool is_mask = strstr(field->name, "flags") || !strcmp(field->name, "prot");
	int64_t number = (int64_t)value;

	if (is_int(field->type)) {
		value = (uint32_t)value;
		number = *field->type == 'u' ? (int64_t)value : (int32_t)value;
	}
	if (is_mask || strchr(field->type, '*') || number >= DECIMAL_MAX || number < -DECIMAL_MAX)
		g_string_append_printf(text, "%s=%#" PRIx64, field->name, value);
	else
		g_string_append_printf(text, "%s=%" PRId64, field->name, number);
}

void syscall_arguments_print(GString *text, GHashTable *known, const char *name,
			     const uint64_t registers[SYSCALL_REGISTERS])
{
	const struct event_format *format = name ? format_of(known, name) : NULL;
	unsigned int first = format ? format_find(format, "__syscall_nr") + 1 : 0;
	unsigned int count = first ? format->field_count - first : SYSCALL_REGISTERS;

	g_string_append_c(text, '(');
	for (unsigned int i = 0; i < MIN(count, SYSCALL_REGISTERS); i++) {
		g_string_append(text, i ? ", " : "");
		if (first)
			print_argument(text, &format->fields[first + i], registers[i]);
		else
			g_string_append_printf(text, "%#" PRIx64, registers[i]);
	}
	g_string_append_c(text, ')');
}
