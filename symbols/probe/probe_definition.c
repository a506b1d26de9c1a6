#include "symbols/probe/probe_definition.h"

#include <inttypes.h>

#include "config/probe_pointer.h"
#include "symbols/core/demangle.h"
#include "symbols/disasm/decoder.h"
#include "symbols/probe/control_flow.h"
#include "symbols/probe/fetch_arg.h"
#include "symbols/probe/find_points.h"
#include "symbols/probe/probe_arch.h"
#include "symbols/probe/uretprobe_safety.h"

#define INSTRUCTION_BYTES_MAX 15

/* An offset this large may be the address of an array, with an index where a pointer would be. */
#define MEMBER_OFFSET_MAX (4 << 20)

/* Where one definition goes. */
struct breakpoint {
	struct probe_point *point;
	uint64_t address;
	bool exposed; /* see flow_find_returns() */
};

/* What a value is at one place. */
struct argument {
	struct fetch fetch;
	GPtrArray *pointers; /* the fetches of those that the kernel follows to reach it */
};

static bool check_return(const struct probed_object *object, struct probe_point *point,
			 GError **error)
{
	const struct object_function *symbol = object_function_at(object, point->address);

	if (object->is_go)
		return option_error(error,
				    "%%return would crash a Go program, which moves its stacks");
	if (!symbol || point_function(point) != point_frame(point))
		return option_error(
			error,
			"the function is inlined, and an inlined copy does not return; "
			"FUNC+0%%return probes only the copy that is called, if there is one");
	if (!object->is_kernel && flow_is_irregular(symbol->name))
		return option_error(error, "%%return would break %s, which is not an ordinary call",
				    symbol->name);
	return true;
}

/* The kernel checks this for its own code, but would put a breakpoint anywhere in a program. */
static bool check_instruction(const struct probed_object *object, uint64_t address, GError **error)
{
	const struct object_function *symbol = object_function_at(object, address);
	g_autoptr(GBytes) code =
		symbol ? object_read_code(object, symbol->address, MAX(symbol->size, 1)) : NULL;
	unsigned int machine = object->file->header.e_machine;
	size_t size, at = 0, last = 0, offset;
	const uint8_t *bytes;

	if (!decoder_knows(machine))
		return option_error(error,
				    "the kernel cannot probe %s, which is for another architecture",
				    object->name);
	if (!code)
		return option_error(error, "%s has no function's code at %#" PRIx64, object->name,
				    address);
	bytes = g_bytes_get_data(code, &size);
	for (offset = address - symbol->address; at < offset;) {
		struct instruction instruction = decoder_read(
			&(struct decoder_input){ machine, bytes + at, size - at, .address = at });

		if (instruction.flow == FLOW_UNDECODABLE &&
		    instruction.size != probe_arch.only_size)
			return option_error(error,
					    "cannot tell where instructions start after %s+%zu",
					    symbol->name, at);
		last = at;
		at += instruction.size;
	}
	if (at != offset)
		return option_error(
			error,
			"%s+%zu is in the middle of an instruction, which starts at +%zu and ends before +%zu",
			symbol->name, offset, last, at);
	if (machine == probe_arch.machine && !probe_arch_can_step(bytes, size, at))
		return option_error(
			error,
			"the kernel cannot safely probe the instruction at %s+%zu; choose another offset",
			symbol->name, offset);
	return true;
}

/* If a loop jumps back to the entry, a probe there would count iterations, and not calls. */
static bool check_entry(const struct probed_object *object, uint64_t address, GError **error)
{
	const struct object_function *symbol = object_function_at(object, address);

	return !symbol || !flow_loops_to_entry(object, address) ||
	       option_error(error,
			    "%s jumps back to its first instruction, so its calls cannot be "
			    "told from passes of that loop; FUNC+0 counts both",
			    symbol->name);
}

static char *format_place(const struct probed_object *object, const struct breakpoint *at,
			  GError **error)
{
	uint64_t address = at->address;
	uint64_t offset;
	char *place;

	if (!object->is_kernel)
		return (address != at->point->address ||
			check_instruction(object, address, error)) &&
				       object_file_offset(object, address, &offset)
			       ? g_strdup_printf("%#" PRIx64, offset)
			       : NULL;
	place = object_format_kernel_code(object, address);
	if (!place)
		option_error(
			error,
			"only its address tells that place, and the kernel hides it; see kernel.kptr_restrict");
	return place;
}

/* Lists the pointers that a fetch follows. The kernel reports a fault only for a string. */
static GPtrArray *list_pointers(const struct fetch *fetch)
{
	g_autoptr(GRegex) regex = g_regex_new("^([+-])u?(\\w+)\\((.+)\\)$", G_REGEX_RAW, 0, NULL);
	GPtrArray *pointers = g_ptr_array_new_with_free_func(g_free);
	bool told = fetch->type && g_str_has_suffix(fetch->type, "string");
	g_autofree char *text = g_strdup(fetch->text);

	for (;; told = false) {
		g_autoptr(GMatchInfo) parts = NULL;
		g_autofree char *offset = NULL, *outer = g_steal_pointer(&text);

		if (!g_regex_match(regex, outer, 0, &parts))
			return pointers;
		offset = g_match_info_fetch(parts, 2);
		text = g_match_info_fetch(parts, 3);
		if (!told && g_ascii_strtoull(offset, NULL, 0) < MEMBER_OFFSET_MAX &&
		    strcmp(text, "%sp") && strcmp(text, "$stack"))
			g_ptr_array_add(pointers, g_strdup(text));
	}
}

static void clear_argument(void *element)
{
	struct argument *argument = element;

	g_free(argument->fetch.text);
	g_free(argument->fetch.type);
	g_clear_pointer(&argument->pointers, g_ptr_array_unref);
}

/* Appends each value's argument to `arguments`, which begins with those of the first place. */
static bool add_arguments(GArray *arguments, const struct fetch_context *context,
			  const GArray *values, GError **error)
{
	for (size_t i = 0; i < values->len; i++) {
		const struct probe_value *value = &g_array_index(values, struct probe_value, i);
		struct argument *argument;

		g_array_set_size(arguments, arguments->len + 1);
		argument = &g_array_index(arguments, struct argument, arguments->len - 1);
		if (!fetch_make(context, value, &argument->fetch, error))
			return false;
		argument->pointers = list_pointers(&argument->fetch);
		if (g_strcmp0(argument->fetch.type,
			      g_array_index(arguments, struct argument, i).fetch.type))
			return option_error(
				error,
				"%s has another type than in the first place; choose one function",
				value->text);
	}
	return true;
}

/* All locations need the same fields, so one with fewer pointers is padded with $stack. */
static char *format_values(const GArray *arguments, size_t place, const GArray *values)
{
	const struct argument *all = (const void *)arguments->data;
	GString *text = g_string_new(NULL);
	unsigned int number = 0;

	for (size_t i = 0; i < values->len; i++) {
		const struct argument *own = &all[place * values->len + i];
		size_t most = 0;

		for (size_t each = i; each < arguments->len; each += values->len)
			most = MAX(most, all[each].pointers->len);
		for (size_t j = 0; j < most; j++)
			g_string_append_printf(text, " " PROBE_POINTER_PREFIX "%u=%s:x64", ++number,
					       j < own->pointers->len
						       ? (char *)own->pointers->pdata[j]
						       : "$stack");
		g_string_append_printf(
			text, " %s=%s%s%s", g_array_index(values, struct probe_value, i).name,
			own->fetch.text, own->fetch.type ? ":" : "", own->fetch.type ?: "");
	}
	return g_string_free(text, false);
}

static void clear_definition(void *element)
{
	struct probe_definition *definition = element;

	g_free(definition->place);
	g_free(definition->values);
}

static void name_address(const struct probed_object *object, uint64_t address, GError **error)
{
	const struct object_function *symbol = object_function_at(object, address);
	g_autofree char *name = symbol ? demangle(symbol->name, true) : NULL;

	if (symbol)
		g_prefix_error(error, "at %s+%" PRIu64 ": ", name, address - symbol->address);
}

static bool add_places(GArray *places, const struct probed_object *object,
		       const struct probe_spec *spec, struct probe_point *point, GError **error)
{
	struct breakpoint place = { point, point->address, false };
	g_autoptr(GArray) returns = NULL;

	if ((spec->on_return && !check_return(object, point, error)) ||
	    (spec->position == PROBE_AT_ENTRY && !check_entry(object, point->address, error)))
		return false;
	if (!spec->on_return) {
		if (spec->position != PROBE_AT_OFFSET)
			place.address = flow_after_stack_check(object, point->address);
		g_array_append_val(places, place);
		return place.address == point->address ||
		       check_instruction(object, place.address, error);
	}
	returns = flow_find_returns(object, point->address, &place.exposed);
	for (size_t i = 0; i < returns->len; i++) {
		place.address = g_array_index(returns, uint64_t, i);
		g_array_append_val(places, place);
	}
	return true;
}

static bool is_stepped(const struct probed_object *object, uint64_t address)
{
	g_autoptr(GBytes) code = NULL;

	/* The instruction may be the last of its segment. */
	for (size_t size = INSTRUCTION_BYTES_MAX; size && !code; size--)
		code = object_read_code(object, address, size);
	return code &&
	       !probe_arch_is_emulated(g_bytes_get_data(code, NULL), g_bytes_get_size(code));
}

static enum undercount undercount_of(const struct probed_object *object,
				     const struct probe_spec *spec, const struct breakpoint *place)
{
	if (spec->position == PROBE_AT_ENTRY && !point_function(place->point))
		return UNDERCOUNT_INLINED;
	if (place->point->has_copies)
		return UNDERCOUNT_COPIED;
	/* A kretprobe counts the returns that it misses. */
	return place->exposed && !object->is_kernel ? UNDERCOUNT_NESTED : UNDERCOUNT_NONE;
}

static bool define(struct probe_definition *definition, GArray *arguments,
		   struct probed_object *object, const struct probe_spec *spec,
		   const struct breakpoint *place, GError **error)
{
	const struct fetch_context context = { object, place->point, spec->on_return,
					       place->address };

	definition->on_return = spec->on_return;
	definition->stepped = is_stepped(object, place->address);
	definition->undercount = undercount_of(object, spec, place);
	return add_arguments(arguments, &context, spec->values, error) &&
	       (definition->place = format_place(object, place, error));
}

GArray *probe_definitions_make(struct probed_object *object, const struct probe_spec *spec,
			       const struct settings *settings, GError **error)
{
	g_autoptr(GArray) definitions = g_array_new(false, true, sizeof(struct probe_definition));
	g_autoptr(GArray) arguments = g_array_new(false, true, sizeof(struct argument));
	g_autoptr(GArray) places = g_array_new(false, false, sizeof(struct breakpoint));
	g_autoptr(GArray) points =
		probe_points_find(object, spec, settings->probes.max_places, error);
	bool exposed = false;

	if (!points)
		return NULL;
	g_array_set_clear_func(definitions, clear_definition);
	g_array_set_clear_func(arguments, clear_argument);
	for (size_t i = 0; i < points->len; i++) {
		struct probe_point *point = &g_array_index(points, struct probe_point, i);
		size_t next = places->len;
		bool ok = add_places(places, object, spec, point, error);

		g_array_set_size(definitions, places->len);
		for (; ok && next < places->len; next++) {
			const struct breakpoint *place =
				&g_array_index(places, struct breakpoint, next);

			exposed |= place->exposed;
			ok = define(&g_array_index(definitions, struct probe_definition, next),
				    arguments, object, spec, place, error);
		}
		if (!ok && points->len > 1)
			name_address(object, point->address, error);
		if (!ok)
			return NULL;
	}
	if (exposed && !settings->probes.force &&
	    !uretprobe_check_safety(object, spec->function, &settings->target, error))
		return NULL;
	for (size_t i = 0; i < definitions->len; i++)
		g_array_index(definitions, struct probe_definition, i).values =
			format_values(arguments, i, spec->values);
	return g_steal_pointer(&definitions);
}

/* The user has not written %return, so the cure must not name it. */
static void reword_for_timing(GError **error)
{
	GString *text;

	if (!error)
		return;
	text = g_string_new((*error)->message);
	g_string_replace(text, "FUNC+0%return probes", "FUNC+0 times", 0);
	g_string_replace(text, "%return", "a return probe", 0);
	g_free((*error)->message);
	(*error)->message = g_string_free(text, false);
}

GArray *probe_definitions_make_timed(struct probed_object *object, const struct probe_spec *spec,
				     const struct settings *settings, GError **error)
{
	g_autoptr(GArray) no_values = g_array_new(false, false, sizeof(struct probe_value));
	g_autoptr(GArray) all = NULL, returns = NULL;
	struct probe_spec at_return = *spec;
	size_t entries;

	if (spec->on_return || spec->number || spec->position >= PROBE_AT_LINE) {
		option_error(error, "only whole calls are timed; name a function alone");
		return NULL;
	}
	at_return.on_return = true;
	at_return.values = no_values;
	if (!(returns = probe_definitions_make(object, &at_return, settings, error)))
		reword_for_timing(error);
	if (!returns || !(all = probe_definitions_make(object, spec, settings, error)))
		return NULL;
	entries = all->len;
	g_array_append_vals(all, returns->data, returns->len);
	g_array_set_clear_func(returns, NULL);
	for (size_t i = 0; settings->event.filters && i < entries; i++) {
		struct probe_definition copy = g_array_index(all, struct probe_definition, i);

		copy.unchosen = true;
		copy.place = g_strdup(copy.place);
		copy.values = g_strdup(copy.values);
		g_array_append_val(all, copy);
	}
	for (size_t i = 0; i < all->len; i++) {
		char **values = &g_array_index(all, struct probe_definition, i).values;
		g_autofree char *own = *values;

		*values = g_strconcat(own, " " PROBE_STACK_POINTER "=$stack:x64", NULL);
	}
	return g_steal_pointer(&all);
}

char *probe_definition_line(const struct probe_definition *definition, const char *group,
			    const char *event, const char *binary)
{
	/* By default, a kretprobe follows only two calls for each CPU. This is the most. */
	const char *kind = !definition->on_return ? "p" : binary ? "r" : "r4096";

	return g_strdup_printf("%s:%s/%s %s%s%s%s", kind, group, event, binary ?: "",
			       binary ? ":" : "", definition->place, definition->values);
}
