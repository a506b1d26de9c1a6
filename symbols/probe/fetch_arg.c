#include "symbols/probe/fetch_arg.h"

#include <dwarf.h>
#include <inttypes.h>

#include "symbols/core/demangle.h"
#include "symbols/probe/probe_arch.h"

/* Looks up variables by name, as the language would at a probe point, and the members of types. */

#define NESTING_MAX 16
#define LIST_BYTES_MAX 600

/* The value of a constant attribute, or `otherwise`. */
static uint64_t lookup_number(Dwarf_Die *entry, unsigned int attribute, uint64_t otherwise)
{
	Dwarf_Attribute found;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(entry, attribute, &found), &number) ? otherwise
											: number;
}

/* The type of a DIE, without typedefs and qualifiers. False for void. The two may be one DIE. */
static bool lookup_type(Dwarf_Die *entry, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	if (!dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type) ||
	    dwarf_peel_type(type, type))
		return false;
	/* It may be defined in a type unit. */
	dwarf_formref_die(dwarf_attr(type, DW_AT_signature, &attribute), type);
	return true;
}

static bool is_variable(Dwarf_Die *entry)
{
	return (dwarf_tag(entry) == DW_TAG_variable ||
		dwarf_tag(entry) == DW_TAG_formal_parameter) &&
	       dwarf_diename(entry) && !dwarf_hasattr(entry, DW_AT_declaration);
}

static bool find_in(Dwarf_Die *scope, const char *name, Dwarf_Die *found)
{
	for_each_child(found, scope)
		if (is_variable(found) && !strcmp(dwarf_diename(found), name))
			return true;
	return false;
}

/*
 * Finds a parameter or local of the probe point's function; it may have no location. A variable
 * that a copy of the function has lost is still in the abstract origin, and still hides a global.
 */
static bool lookup_local(struct probe_point *point, const char *name, Dwarf_Die *found)
{
	Dwarf_Die *function = point_function(point), origin;
	Dwarf_Attribute attribute;

	for (Dwarf_Die *scope = point->scopes + point->depth; function && scope-- > function;)
		if (find_in(scope, name, found) ||
		    (dwarf_formref_die(dwarf_attr(scope, DW_AT_abstract_origin, &attribute),
				       &origin) &&
		     find_in(&origin, name, found)))
			return true;
	return false;
}

static bool is_global_called(Dwarf_Die *variable, const char *name)
{
	g_autofree char *plain = NULL;
	Dwarf_Attribute attribute;
	const char *linkage;

	if (!strchr(name, ':'))
		return !strcmp(dwarf_diename(variable), name);
	linkage = dwarf_formstring(dwarf_attr_integrate(variable, DW_AT_linkage_name, &attribute));
	plain = linkage ? demangle(linkage, false) : NULL;
	return !g_strcmp0(plain, name);
}

static unsigned int count_globals(Dwarf_Die *scope, const char *name, bool external,
				  Dwarf_Die *found, unsigned int nesting)
{
	unsigned int count = 0;
	Dwarf_Die child;

	for_each_child(&child, scope) {
		if (dwarf_tag(&child) == DW_TAG_namespace && nesting < NESTING_MAX) {
			count += count_globals(&child, name, external, found, nesting + 1);
		} else if (is_variable(&child) && is_global_called(&child, name) &&
			   (!external || (dwarf_hasattr_integrate(&child, DW_AT_external) &&
					  dwarf_hasattr(&child, DW_AT_location)))) {
			*found = child;
			count++;
		}
	}
	return count;
}

static bool may_be_called(const void *name, struct scopes *scopes G_GNUC_UNUSED,
			  const struct die *variable)
{
	const char *own = die_string(variable, AT_NAME);

	return own && memmem(name, strlen(name), own, strcspn(own, "<"));
}

/* Returns how many globals the name could mean. The probe point's own unit goes first. */
static unsigned int lookup_global(const struct fetch_context *context, const char *name,
				  Dwarf_Die *found)
{
	unsigned int count = count_globals(context->point->scopes, name, false, found, 0);
	const struct debug_info *info = context->object->info;
	g_autoptr(GPtrArray) paths = NULL;
	uint64_t last_root = 0;
	Dwarf_Die unit;

	if (count)
		return count;
	paths = die_search(info->file, SEARCH_GLOBALS, may_be_called, name);
	for (size_t i = 0; !count && i < paths->len; i++) {
		uint64_t root = g_array_index((GArray *)paths->pdata[i], uint64_t, 0);

		if (root != last_root && debug_info_libdw_die(info, root, &unit))
			count = count_globals(&unit, name, true, found, 0);
		last_root = root;
	}
	return count;
}

static void list_name(GString *list, const char *name)
{
	if (list->len < LIST_BYTES_MAX)
		g_string_append_printf(list, "%s%s", list->len ? ", " : "", name);
	else if (!g_str_has_suffix(list->str, "..."))
		g_string_append(list, ", ...");
}

static bool is_available(const struct fetch_context *context, Dwarf_Die *variable)
{
	struct var_location location;
	Dwarf_Die meant, type;

	if (!is_variable(variable) ||
	    !lookup_local(context->point, dwarf_diename(variable), &meant) ||
	    meant.addr != variable->addr || location_find(context, variable, 0, 1, &location))
		return false;
	return (lookup_type(variable, &type) && dwarf_tag(&type) == DW_TAG_pointer_type) ||
	       !location_format(context, &location);
}

/* For an error message: the parameters and locals that can be read at the probe point. */
static char *lookup_list_locals(const struct fetch_context *context)
{
	GString *list = g_string_new(context->on_return ? "$retval" : "");
	struct probe_point *point = context->point;
	Dwarf_Die child;

	for (Dwarf_Die *scope = point_function(point);
	     scope && scope < point->scopes + point->depth; scope++)
		for_each_child(&child, scope)
			if (is_available(context, &child))
				list_name(list, dwarf_diename(&child));
	g_string_prepend(list, list->len ? "available: " : "only globals are available");
	return g_string_free(list, false);
}

static bool is_part(Dwarf_Die *entry)
{
	return (dwarf_tag(entry) == DW_TAG_member || dwarf_tag(entry) == DW_TAG_inheritance) &&
	       !dwarf_hasattr(entry, DW_AT_declaration) && !dwarf_hasattr(entry, DW_AT_virtuality);
}

/* Searches base classes and unnamed members too, and adds their offset to `offset`. */
static bool find_member(Dwarf_Die *type, const char *name, Dwarf_Die *found, uint64_t *offset,
			unsigned int nesting)
{
	Dwarf_Die child, inner;

	for_each_child(found, type)
		if (is_part(found) && !g_strcmp0(dwarf_diename(found), name))
			return true;
	for_each_child(&child, type) {
		if (is_part(&child) && !dwarf_diename(&child) && nesting < NESTING_MAX &&
		    lookup_type(&child, &inner) &&
		    find_member(&inner, name, found, offset, nesting + 1)) {
			*offset += lookup_number(&child, DW_AT_data_member_location, 0);
			return true;
		}
	}
	return false;
}

static char *lookup_list_members(Dwarf_Die *type)
{
	GString *list = g_string_new(NULL);
	Dwarf_Die child;

	for_each_child(&child, type)
		if (is_part(&child) && dwarf_diename(&child))
			list_name(list, dwarf_diename(&child));
	return g_string_free(list, false);
}

#define POINTER_SIZE 8
#define NONE UINT64_MAX

/* The path from a variable along its members. It is located once the wanted part is known. */
struct member_path {
	const struct fetch_context *context;
	const struct probe_value *value;
	GError **error;
	Dwarf_Die variable;
	bool located;
	struct var_location location;
	Dwarf_Die type;
	unsigned int dimension; /* how many indices of an array have been given */
	uint64_t bit_size;	/* 0 unless it is a bit field */
	uint64_t bit_offset;
};

static bool refuse(const struct member_path *path, const char *fault)
{
	return option_error(path->error, "%s %s", path->value->text, fault);
}

static bool refuse_variable(const struct member_path *path, const char *fault)
{
	g_autofree char *list = lookup_list_locals(path->context);

	return option_error(path->error, "%s %s; %s", path->value->variable, fault, list);
}

static bool locate(struct member_path *path, uint64_t size)
{
	const char *fault = NULL;

	if (!path->located)
		fault = location_find(path->context, &path->variable, path->location.offset, size,
				      &path->location);
	path->located = true;
	return !fault || refuse_variable(path, fault);
}

static bool is(struct member_path *path, int tag)
{
	return dwarf_tag(&path->type) == tag;
}

static bool is_record(struct member_path *path)
{
	return is(path, DW_TAG_structure_type) || is(path, DW_TAG_class_type) ||
	       is(path, DW_TAG_union_type);
}

static bool follow(struct member_path *path)
{
	const char *fault;

	if (!locate(path, POINTER_SIZE))
		return false;
	fault = location_follow(path->context, &path->location);
	return !fault || refuse(path, fault);
}

/* A reference stands for what it refers to. */
static bool take_type(struct member_path *path, Dwarf_Die *entry)
{
	path->dimension = 0;
	if (!lookup_type(entry, &path->type))
		return refuse(path, "is void");
	if (!is(path, DW_TAG_reference_type) && !is(path, DW_TAG_rvalue_reference_type))
		return true;
	return follow(path) && (lookup_type(&path->type, &path->type) || refuse(path, "is void"));
}

/* DWARF 4 counts from the top of a storage unit, DWARF 5 from the start of the structure. */
static void take_bits(struct member_path *path, Dwarf_Die *member)
{
	uint64_t from_top = lookup_number(member, DW_AT_bit_offset, NONE);
	uint64_t unit = lookup_number(member, DW_AT_byte_size, dwarf_bytesize(&path->type));
	uint64_t bit = dwarf_hasattr(member, DW_AT_bit_offset)
			       ? 8 * unit - from_top - path->bit_size
			       : lookup_number(member, DW_AT_data_bit_offset, 0);

	path->location.offset += bit / 8;
	path->bit_offset = bit % 8;
}

static bool take_member(struct member_path *path, const char *name)
{
	g_autofree char *members = NULL;
	Dwarf_Die member;

	if (!is_record(path))
		return option_error(
			path->error, "%s: what comes before %s is %s", path->value->text, name,
			is(path, DW_TAG_pointer_type) ? "a pointer; write ->" : "no structure");
	if (dwarf_hasattr(&path->type, DW_AT_declaration))
		return refuse(path, "leads into a type that this part of the DWARF only declares");
	if (!find_member(&path->type, name, &member, &path->location.offset, 0)) {
		members = lookup_list_members(&path->type);
		return option_error(path->error, "%s has no member %s; it has %s",
				    dwarf_diename(&path->type) ?: "the structure", name, members);
	}
	if (dwarf_hasattr(&member, DW_AT_data_member_location) &&
	    lookup_number(&member, DW_AT_data_member_location, NONE) == NONE)
		return refuse(path, "has no fixed offset");
	path->location.offset += lookup_number(&member, DW_AT_data_member_location, 0);
	if (!take_type(path, &member))
		return false;
	path->bit_size = lookup_number(&member, DW_AT_bit_size, 0);
	if (path->bit_size)
		take_bits(path, &member);
	return true;
}

static uint64_t length_of(Dwarf_Die *range)
{
	return lookup_number(range, DW_AT_count, lookup_number(range, DW_AT_upper_bound, NONE) + 1);
}

static bool take_element(struct member_path *path, int64_t index)
{
	unsigned int dimensions = 0;
	Dwarf_Die element, range;
	Dwarf_Word stride;

	if (!lookup_type(&path->type, &element) || dwarf_aggregate_size(&element, &stride))
		stride = 0;
	for_each_child(&range, &path->type) {
		uint64_t length = length_of(&range);

		/* A length of 0 or 1 marks a flexible array member. */
		if (dimensions == path->dimension && length > 1 && (uint64_t)index >= length)
			return refuse(path, "is outside its array");
		if (dimensions++ > path->dimension)
			stride *= length;
	}
	if (!stride && index)
		return refuse(path, "has elements of unknown size");
	path->location.offset += index * stride;
	return ++path->dimension < dimensions || take_type(path, &path->type);
}

static bool take_step(struct member_path *path, const struct probe_step *step)
{
	if (!step->member || step->arrow) {
		if (!is(path, DW_TAG_pointer_type) && !is(path, DW_TAG_array_type))
			return refuse(path, step->arrow ? "has -> after what is no pointer"
							: "has an index after what is no array");
		if ((is(path, DW_TAG_pointer_type) && !follow(path)) ||
		    !take_element(path, step->index))
			return false;
	}
	return !step->member || take_member(path, step->member);
}

static bool begin_at_return(struct member_path *path)
{
	const struct fetch_context *context = path->context;
	const struct object_function *symbol =
		object_function_at(context->object, context->point->address);

	if (symbol && (strstr(symbol->name, ".isra") || strstr(symbol->name, ".constprop")))
		return option_error(path->error, "%s is a clone, which need not return its value",
				    symbol->name);
	path->located = true;
	g_strlcpy(path->location.fetch, "$retval", sizeof(path->location.fetch));
	if (!take_type(path, point_function(context->point)))
		return false;
	if (!path->location.in_memory &&
	    (is_record(path) || lookup_number(&path->type, DW_AT_encoding, 0) == DW_ATE_float))
		return refuse(path, "is not an integer or a pointer");
	return true;
}

static bool is_member_of_this(struct member_path *path, const char *name)
{
	Dwarf_Die type, member;

	return lookup_local(path->context->point, "this", &path->variable) &&
	       lookup_type(&path->variable, &type) && lookup_type(&type, &type) &&
	       find_member(&type, name, &member, &(uint64_t){ 0 }, 0);
}

static bool begin(struct member_path *path)
{
	char *name = path->value->variable;
	unsigned int count;

	if (name[0] == '$')
		return begin_at_return(path);
	if (path->context->point->function_missing)
		return refuse(path, "is optimised out there, with all of that line's function");
	if (lookup_local(path->context->point, name, &path->variable))
		return take_type(path, &path->variable);
	if (is_member_of_this(path, name))
		return take_type(path, &path->variable) &&
		       take_step(path, &(struct probe_step){ name, true, 0 });
	count = lookup_global(path->context, name, &path->variable);
	if (count != 1)
		return refuse_variable(path,
				       count ? "is in several namespaces" : "is unknown there");
	return take_type(path, &path->variable);
}

static char *end_in_string(struct member_path *path)
{
	Dwarf_Die letter;

	if ((!is(path, DW_TAG_pointer_type) && !is(path, DW_TAG_array_type)) ||
	    (lookup_type(&path->type, &letter) && dwarf_bytesize(&letter) != 1)) {
		refuse(path, "is no pointer to characters, and no array of them");
		return NULL;
	}
	if (!(is(path, DW_TAG_pointer_type) ? follow(path) : locate(path, 1)))
		return NULL;
	if (!path->location.in_memory) {
		refuse(path, "is not in memory there");
		return NULL;
	}
	return g_strdup(path->value->type);
}

/* The kernel's letter for the type, or 0. */
static char letter_of(struct member_path *path)
{
	Dwarf_Die type = path->type;

	if (is(path, DW_TAG_pointer_type))
		return 'x';
	if (is(path, DW_TAG_enumeration_type) && !dwarf_hasattr(&type, DW_AT_encoding) &&
	    !lookup_type(&path->type, &type))
		return 's';
	switch (lookup_number(&type, DW_AT_encoding, 0)) {
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return 's';
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_boolean:
	case DW_ATE_UTF:
		return 'u';
	default:
		return 0;
	}
}

static char *end_in_bits(struct member_path *path)
{
	const char *given = path->value->type;
	uint64_t width = 8;

	while (width < 64 && width < path->bit_offset + path->bit_size)
		width *= 2;
	if (path->bit_size > width - path->bit_offset)
		refuse(path, "is spread over more than 8 bytes");
	else if (given ? given[0] != 'u' : letter_of(path) == 's')
		refuse(path,
		       "is a bit field, which the kernel reads without a sign; add :u for that");
	else if (locate(path, width / 8))
		return g_strdup_printf("b%" PRIu64 "@%" PRIu64 "/%" PRIu64, path->bit_size,
				       path->bit_offset, width);
	return NULL;
}

/* How many bytes a type that the user gave reads; 0 if it is not known. */
static uint64_t size_of_given(const char *type, uint64_t own)
{
	if (!strcmp(type, "char"))
		return 1;
	if (!strcmp(type, "symbol") || !strcmp(type, "symstr"))
		return POINTER_SIZE;
	if (!g_regex_match_simple("^[usx](8|16|32|64)?$", type, G_REGEX_RAW, 0))
		return 0;
	return type[1] ? g_ascii_strtoull(type + 1, NULL, 10) / 8 : own;
}

static char *end_in_number(struct member_path *path)
{
	const char *given = path->value->type;
	uint64_t own = is(path, DW_TAG_pointer_type) ? POINTER_SIZE : dwarf_bytesize(&path->type);
	uint64_t size = given ? size_of_given(given, own) : own;

	if (is(path, DW_TAG_array_type))
		refuse(path, "is an array; add [INDEX] or :string");
	else if (is_record(path))
		refuse(path, "is a structure; name one of its members");
	else if (!size)
		refuse(path,
		       "has an unknown type; there are u, s and x with 8, 16, 32 or 64, and string");
	else if (size > POINTER_SIZE || size & (size - 1) || (!given && !letter_of(path)))
		refuse(path,
		       "is of a type that the kernel cannot print; :x shows up to 64 of its bits");
	else if (size > own)
		refuse(path, "is smaller than the type that was given");
	else if (!locate(path, size))
		return NULL;
	else if (given && given[1])
		return g_strdup(given);
	else
		return g_strdup_printf("%c%" PRIu64, given ? given[0] : letter_of(path), 8 * size);
	return NULL;
}

static bool is_string(const char *type)
{
	return !g_strcmp0(type, "string") || !g_strcmp0(type, "ustring");
}

static bool make_typed(struct member_path *path, struct fetch *fetch)
{
	const struct probe_value *value = path->value;
	const char *fault;

	if (!begin(path))
		return false;
	for (size_t i = 0; i < value->steps->len; i++)
		if (!take_step(path, &g_array_index(value->steps, struct probe_step, i)))
			return false;
	if (is_string(value->type))
		fetch->type = end_in_string(path);
	else
		fetch->type = path->bit_size ? end_in_bits(path) : end_in_number(path);
	if (!fetch->type)
		return false;
	fault = location_format(path->context, &path->location);
	if (fault)
		return refuse_variable(path, fault);
	fetch->text = g_strdup(path->location.fetch);
	return true;
}

/* Most packaged programs have no DWARF, and few people know the registers by heart. */
static bool suggest_registers(const struct member_path *path, const char *fault)
{
	return option_error(
		path->error,
		"%s %s, or name a register: at a C function's entry, "
		"integers and pointers are in %s; write NAME=REGISTER:s32, or NAME=+0(REGISTER):string",
		path->value->text, fault, probe_arch.argument_names);
}

bool fetch_make(const struct fetch_context *context, const struct probe_value *value,
		struct fetch *fetch, GError **error)
{
	const struct probed_object *object = context->object;
	struct member_path path = { .context = context, .value = value, .error = error };
	bool is_return = !strcmp(value->text, "$retval");

	if (strstr(value->text, "$retval") && !context->on_return)
		return option_error(error, "$retval needs FUNC%%return");
	if (!object->is_kernel && strstr(value->text, "$arg"))
		return suggest_registers(&path, "works only in the kernel; name the parameter");
	if (!value->variable || (is_return && !point_function(context->point))) {
		fetch->text =
			g_strdup(is_return && is_string(value->type) ? "+0($retval)" : value->text);
		fetch->type = g_strdup(value->type);
		return true;
	}
	if (!point_function(context->point)) {
		g_autofree char *fault =
			g_strdup_printf("needs DWARF, and %s for that code of %s; install its "
					"debug file, build it with -g",
					object_lack_of_dwarf(object), object->name);

		return suggest_registers(&path, fault);
	}
	if (object->file->header.e_machine != probe_arch.machine)
		return refuse(&path,
			      "cannot be read: variables are not known for this architecture");
	return make_typed(&path, fetch);
}
