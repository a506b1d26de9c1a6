#include "symbols/probe/definition.h"

#include <inttypes.h>

#include "config/spelling.h"
#include "symbols/annotate/decoder.h"
#include "symbols/names/demangle.h"
#include "symbols/probe/arch.h"
#include "symbols/probe/fetch/fetch.h"

/* A return probe replaces the return address. These have none, return twice, or read it. */
static const char *const keep_their_return[] = {
	"_start",	"*setjmp",	 "*vfork",	 "*getcontext", "*swapcontext",
	"*dlopen",	"*dlmopen",	 "*dlsym",	 "*dlvsym",	"_Unwind_*",
	"__cxa_*throw", "_dl_runtime_*", "__restore_rt", "*.cold*",
};

static bool check_return(const struct subject *subject, struct site *site, GError **error)
{
	const struct subject_function *symbol = subject_function_at(subject, site->address);

	if (subject->is_go)
		return value_refuse(error,
				    "%%return would crash a Go program, which moves its stacks");
	if (!symbol || site_function(site) != site_frame(site))
		return value_refuse(
			error,
			"the function is inlined, and an inlined copy does not return; "
			"FUNC+0%%return probes only the copy that is called, if there is one");
	for (size_t i = 0; !subject->is_kernel && i < G_N_ELEMENTS(keep_their_return); i++)
		if (spelling_matches(keep_their_return[i], symbol->name))
			return value_refuse(
				error, "%%return would break %s, which is not an ordinary call",
				symbol->name);
	return true;
}

/* The kernel checks this for its own code, but would put a breakpoint anywhere in a program. */
static bool check_instruction(const struct subject *subject, uint64_t address, GError **error)
{
	const struct subject_function *symbol = subject_function_at(subject, address);
	g_autoptr(GBytes) code =
		symbol ? subject_read_code(subject, symbol->address, MAX(symbol->size, 1)) : NULL;
	unsigned int machine = subject->file->header.e_machine;
	size_t size, at = 0, last = 0, offset;
	const uint8_t *bytes;

	if (!decoder_knows(machine))
		return value_refuse(error,
				    "the kernel cannot probe %s, which is for another architecture",
				    subject->name);
	if (!code)
		return value_refuse(error, "%s has no function's code at %#" PRIx64, subject->name,
				    address);
	bytes = g_bytes_get_data(code, &size);
	for (offset = address - symbol->address; at < offset;) {
		struct instruction instruction = decoder_read(
			&(struct decoder_input){ machine, bytes + at, size - at, .address = at });

		if (instruction.flow == FLOW_UNDECODABLE &&
		    instruction.size != probe_arch.only_size)
			return value_refuse(error,
					    "cannot tell where instructions start after %s+%zu",
					    symbol->name, at);
		last = at;
		at += instruction.size;
	}
	if (at != offset)
		return value_refuse(
			error,
			"%s+%zu is in the middle of an instruction, which starts at +%zu and ends before +%zu",
			symbol->name, offset, last, at);
	if (machine == probe_arch.machine && !probe_arch_can_step(bytes, size, at))
		return value_refuse(
			error,
			"the kernel cannot safely probe the instruction at %s+%zu; choose another offset",
			symbol->name, offset);
	return true;
}

/* Go jumps back only to grow its stack. A probe there would count passes, and not calls. */
static bool check_entry(const struct subject *subject, uint64_t address, GError **error)
{
	const struct subject_function *symbol = subject_function_at(subject, address);
	unsigned int machine = subject->file ? subject->file->header.e_machine : 0;
	g_autoptr(GBytes) code = NULL;
	const uint8_t *bytes;
	size_t size = 0;

	if (subject->is_kernel || subject->is_go || !symbol || symbol->address != address ||
	    !decoder_knows(machine) || !(code = subject_read_code(subject, address, symbol->size)))
		return true;
	bytes = g_bytes_get_data(code, &size);
	for (size_t at = 0; at < size;) {
		struct instruction instruction = decoder_read(
			&(struct decoder_input){ machine, bytes + at, size - at, .address = at });

		if (instruction.flow == FLOW_JUMP && instruction.reference == REFERENCE_CODE &&
		    !instruction.target)
			return value_refuse(
				error,
				"%s jumps back to its first instruction, so its calls cannot be "
				"told from passes of that loop; FUNC+0 counts both",
				symbol->name);
		at += MAX(instruction.size, 1);
	}
	return true;
}

static char *spell_place(const struct subject *subject, uint64_t address, GError **error)
{
	uint64_t offset;
	char *place;

	if (!subject->is_kernel)
		return check_instruction(subject, address, error) &&
				       subject_file_offset(subject, address, &offset)
			       ? g_strdup_printf("%#" PRIx64, offset)
			       : NULL;
	place = subject_spell_kernel_code(subject, address);
	if (!place)
		value_refuse(
			error,
			"only its address tells that place, and the kernel hides it; see kernel.kptr_restrict");
	return place;
}

/* `types` has those of the first site, which the others must share. */
static char *spell_values(const struct vantage *vantage, const GArray *values, GPtrArray *types,
			  GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (size_t i = 0; i < values->len; i++) {
		const struct probe_value *value = &g_array_index(values, struct probe_value, i);
		struct fetch fetch = {};
		bool made = fetch_make(vantage, value, &fetch, error);
		g_autofree char *argument = fetch.text, *type = fetch.type;

		if (!made)
			return NULL;
		if (i == types->len)
			g_ptr_array_add(types, g_strdup(type));
		if (g_strcmp0(type, types->pdata[i])) {
			value_refuse(
				error,
				"%s has another type than in the first place; choose one function",
				value->text);
			return NULL;
		}
		g_string_append_printf(text, " %s=%s%s%s", value->name, argument, type ? ":" : "",
				       type ?: "");
	}
	return g_strdup(text->str);
}

static void clear_definition(void *element)
{
	struct probe_definition *definition = element;

	g_free(definition->place);
	g_free(definition->values);
}

static void name_site(const struct subject *subject, uint64_t address, GError **error)
{
	const struct subject_function *symbol = subject_function_at(subject, address);
	g_autofree char *name = symbol ? demangle(symbol->name, true) : NULL;

	if (symbol)
		g_prefix_error(error, "at %s+%" PRIu64 ": ", name, address - symbol->address);
}

static bool switches_stacks(const struct subject *subject)
{
	static const char *const switchers[] = { "swapcontext", "makecontext", "jump_fcontext" };
	static const char *const tables[] = { ".dynstr", ".strtab" };

	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
		Elf_Scn *section = elf_file_find(subject->file, tables[i], &(GElf_Shdr){});
		const Elf_Data *names = section ? elf_getdata(section, NULL) : NULL;

		for (size_t j = 0; names && names->d_buf && j < G_N_ELEMENTS(switchers); j++)
			if (memmem(names->d_buf, names->d_size, switchers[j], strlen(switchers[j])))
				return true;
	}
	return false;
}

/* The kernel expects probed calls to return one by one, in order. The C library's own do. */
static bool check_return_order(const struct subject *subject, const struct probe_request *request,
			       GError **error)
{
	const char *hazard = NULL;

	if (!request->on_return || subject->is_kernel || strstr(subject->name, "/libc.so"))
		return true;
	if (elf_file_find(subject->file, ".gcc_except_table", &(GElf_Shdr){}))
		hazard = "abort if an exception passed through";
	else if (switches_stacks(subject))
		hazard = "go astray if a coroutine switched inside";
	return !hazard ||
	       value_refuse(
		       error,
		       "the program would %s %s while its return is probed; if that cannot happen, add --force",
		       hazard, request->function);
}

GArray *definitions_make(struct subject *subject, const struct probe_request *request,
			 const struct probe_settings *settings, GError **error)
{
	g_autoptr(GArray) definitions = g_array_new(false, true, sizeof(struct probe_definition));
	g_autoptr(GPtrArray) types = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) sites = sites_find(subject, request, settings->max_places, error);

	if (!sites)
		return NULL;
	g_array_set_clear_func(definitions, clear_definition);
	g_array_set_size(definitions, sites->len);
	for (size_t i = 0; i < sites->len; i++) {
		struct probe_definition *definition =
			&g_array_index(definitions, struct probe_definition, i);
		struct site *site = &g_array_index(sites, struct site, i);
		const struct vantage vantage = { subject, site, request->on_return };

		definition->on_return = request->on_return;
		if ((request->on_return && !check_return(subject, site, error)) ||
		    (request->position == PROBE_AT_ENTRY &&
		     !check_entry(subject, site->address, error)) ||
		    !(definition->values = spell_values(&vantage, request->values, types, error)) ||
		    !(definition->place = spell_place(subject, site->address, error))) {
			if (sites->len > 1)
				name_site(subject, site->address, error);
			return NULL;
		}
	}
	if (!settings->force && !check_return_order(subject, request, error))
		return NULL;
	return g_steal_pointer(&definitions);
}

char *definition_line(const struct probe_definition *definition, const char *group,
		      const char *event, const char *binary)
{
	return g_strdup_printf("%c:%s/%s %s%s%s%s", definition->on_return ? 'r' : 'p', group, event,
			       binary ?: "", binary ? ":" : "", definition->place,
			       definition->values);
}
