#include "symbols/probe/fetch/fetch.h"

#include <dwarf.h>
#include <inttypes.h>

#include "symbols/probe/arch.h"
#include "symbols/probe/fetch/lookup.h"

#define POINTER_SIZE 8
#define NONE UINT64_MAX

/* The way from a variable along its members. It is located once the wanted part is known. */
struct trail {
	const struct vantage *vantage;
	const struct probe_value *value;
	GError **error;
	Dwarf_Die variable;
	bool located;
	struct location location;
	Dwarf_Die type;
	unsigned int dimension; /* how many indices of an array have been given */
	uint64_t bit_size;	/* 0 unless it is a bit field */
	uint64_t bit_offset;
};

static bool refuse(const struct trail *trail, const char *fault)
{
	return value_refuse(trail->error, "%s %s", trail->value->text, fault);
}

static bool refuse_variable(const struct trail *trail, const char *fault)
{
	g_autofree char *list = lookup_list_locals(trail->vantage);

	return value_refuse(trail->error, "%s %s; %s", trail->value->variable, fault, list);
}

static bool locate(struct trail *trail, uint64_t size)
{
	const char *fault = NULL;

	if (!trail->located)
		fault = location_find(trail->vantage, &trail->variable, trail->location.offset,
				      size, &trail->location);
	trail->located = true;
	return !fault || refuse_variable(trail, fault);
}

static bool is(struct trail *trail, int tag)
{
	return dwarf_tag(&trail->type) == tag;
}

static bool is_record(struct trail *trail)
{
	return is(trail, DW_TAG_structure_type) || is(trail, DW_TAG_class_type) ||
	       is(trail, DW_TAG_union_type);
}

static bool follow(struct trail *trail)
{
	const char *fault;

	if (!locate(trail, POINTER_SIZE))
		return false;
	fault = location_follow(trail->vantage, &trail->location);
	return !fault || refuse(trail, fault);
}

/* A reference stands for what it refers to. */
static bool take_type(struct trail *trail, Dwarf_Die *entry)
{
	trail->dimension = 0;
	if (!lookup_type(entry, &trail->type))
		return refuse(trail, "is void");
	if (!is(trail, DW_TAG_reference_type) && !is(trail, DW_TAG_rvalue_reference_type))
		return true;
	return follow(trail) &&
	       (lookup_type(&trail->type, &trail->type) || refuse(trail, "is void"));
}

/* DWARF 4 counts from the top of a storage unit, DWARF 5 from the start of the structure. */
static void take_bits(struct trail *trail, Dwarf_Die *member)
{
	uint64_t from_top = lookup_number(member, DW_AT_bit_offset, NONE);
	uint64_t unit = lookup_number(member, DW_AT_byte_size, dwarf_bytesize(&trail->type));
	uint64_t bit = dwarf_hasattr(member, DW_AT_bit_offset)
			       ? 8 * unit - from_top - trail->bit_size
			       : lookup_number(member, DW_AT_data_bit_offset, 0);

	trail->location.offset += bit / 8;
	trail->bit_offset = bit % 8;
}

static bool take_member(struct trail *trail, const char *name)
{
	g_autofree char *members = NULL;
	Dwarf_Die member;

	if (!is_record(trail))
		return value_refuse(
			trail->error, "%s: what comes before %s is %s", trail->value->text, name,
			is(trail, DW_TAG_pointer_type) ? "a pointer; write ->" : "no structure");
	if (dwarf_hasattr(&trail->type, DW_AT_declaration))
		return refuse(trail, "leads into a type that this part of the DWARF only declares");
	if (!lookup_member(&trail->type, name, &member, &trail->location.offset)) {
		members = lookup_list_members(&trail->type);
		return value_refuse(trail->error, "%s has no member %s; it has %s",
				    dwarf_diename(&trail->type) ?: "the structure", name, members);
	}
	if (dwarf_hasattr(&member, DW_AT_data_member_location) &&
	    lookup_number(&member, DW_AT_data_member_location, NONE) == NONE)
		return refuse(trail, "has no fixed offset");
	trail->location.offset += lookup_number(&member, DW_AT_data_member_location, 0);
	if (!take_type(trail, &member))
		return false;
	trail->bit_size = lookup_number(&member, DW_AT_bit_size, 0);
	if (trail->bit_size)
		take_bits(trail, &member);
	return true;
}

static uint64_t length_of(Dwarf_Die *range)
{
	return lookup_number(range, DW_AT_count, lookup_number(range, DW_AT_upper_bound, NONE) + 1);
}

static bool take_element(struct trail *trail, int64_t index)
{
	unsigned int dimensions = 0;
	Dwarf_Die element, range;
	Dwarf_Word stride;

	if (!lookup_type(&trail->type, &element) || dwarf_aggregate_size(&element, &stride))
		stride = 0;
	for_each_child(&range, &trail->type) {
		uint64_t length = length_of(&range);

		/* A length of 0 or 1 is how a structure says that it goes on. */
		if (dimensions == trail->dimension && length > 1 && (uint64_t)index >= length)
			return refuse(trail, "is outside its array");
		if (dimensions++ > trail->dimension)
			stride *= length;
	}
	if (!stride && index)
		return refuse(trail, "has elements of unknown size");
	trail->location.offset += index * stride;
	return ++trail->dimension < dimensions || take_type(trail, &trail->type);
}

static bool take_step(struct trail *trail, const struct probe_step *step)
{
	if (!step->member || step->arrow) {
		if (!is(trail, DW_TAG_pointer_type) && !is(trail, DW_TAG_array_type))
			return refuse(trail, step->arrow ? "has -> after what is no pointer"
							 : "has an index after what is no array");
		if ((is(trail, DW_TAG_pointer_type) && !follow(trail)) ||
		    !take_element(trail, step->index))
			return false;
	}
	return !step->member || take_member(trail, step->member);
}

static bool begin_at_return(struct trail *trail)
{
	const struct vantage *vantage = trail->vantage;
	const struct subject_function *symbol =
		subject_function_at(vantage->subject, vantage->site->address);

	if (symbol && (strstr(symbol->name, ".isra") || strstr(symbol->name, ".constprop")))
		return value_refuse(trail->error, "%s is a clone, which need not return its value",
				    symbol->name);
	trail->located = true;
	g_strlcpy(trail->location.fetch, "$retval", sizeof(trail->location.fetch));
	if (!take_type(trail, site_function(vantage->site)))
		return false;
	if (!trail->location.in_memory &&
	    (is_record(trail) || lookup_number(&trail->type, DW_AT_encoding, 0) == DW_ATE_float))
		return refuse(trail, "is not an integer or a pointer");
	return true;
}

static bool is_member_of_this(struct trail *trail, const char *name)
{
	Dwarf_Die type, member;

	return lookup_local(trail->vantage->site, "this", &trail->variable) &&
	       lookup_type(&trail->variable, &type) && lookup_type(&type, &type) &&
	       lookup_member(&type, name, &member, &(uint64_t){ 0 });
}

static bool begin(struct trail *trail)
{
	char *name = trail->value->variable;
	unsigned int count;

	if (name[0] == '$')
		return begin_at_return(trail);
	if (trail->vantage->site->astray)
		return refuse(trail, "is optimised out there, with all of that line's function");
	if (lookup_local(trail->vantage->site, name, &trail->variable))
		return take_type(trail, &trail->variable);
	if (is_member_of_this(trail, name))
		return take_type(trail, &trail->variable) &&
		       take_step(trail, &(struct probe_step){ name, true, 0 });
	count = lookup_global(trail->vantage, name, &trail->variable);
	if (count != 1)
		return refuse_variable(trail,
				       count ? "is in several namespaces" : "is unknown there");
	return take_type(trail, &trail->variable);
}

static char *end_in_string(struct trail *trail)
{
	Dwarf_Die letter;

	if ((!is(trail, DW_TAG_pointer_type) && !is(trail, DW_TAG_array_type)) ||
	    (lookup_type(&trail->type, &letter) && dwarf_bytesize(&letter) != 1)) {
		refuse(trail, "is no pointer to characters, and no array of them");
		return NULL;
	}
	if (!(is(trail, DW_TAG_pointer_type) ? follow(trail) : locate(trail, 1)))
		return NULL;
	if (!trail->location.in_memory) {
		refuse(trail, "is not in memory there");
		return NULL;
	}
	return g_strdup(trail->value->type);
}

/* The kernel's letter for the type, or 0. */
static char letter_of(struct trail *trail)
{
	Dwarf_Die type = trail->type;

	if (is(trail, DW_TAG_pointer_type))
		return 'x';
	if (is(trail, DW_TAG_enumeration_type) && !dwarf_hasattr(&type, DW_AT_encoding) &&
	    !lookup_type(&trail->type, &type))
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

static char *end_in_bits(struct trail *trail)
{
	const char *given = trail->value->type;
	uint64_t width = 8;

	while (width < 64 && width < trail->bit_offset + trail->bit_size)
		width *= 2;
	if (trail->bit_size > width - trail->bit_offset)
		refuse(trail, "is spread over more than 8 bytes");
	else if (given ? given[0] != 'u' : letter_of(trail) == 's')
		refuse(trail,
		       "is a bit field, which the kernel reads without a sign; add :u for that");
	else if (locate(trail, width / 8))
		return g_strdup_printf("b%" PRIu64 "@%" PRIu64 "/%" PRIu64, trail->bit_size,
				       trail->bit_offset, width);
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

static char *end_in_number(struct trail *trail)
{
	const char *given = trail->value->type;
	uint64_t own = is(trail, DW_TAG_pointer_type) ? POINTER_SIZE : dwarf_bytesize(&trail->type);
	uint64_t size = given ? size_of_given(given, own) : own;

	if (is(trail, DW_TAG_array_type))
		refuse(trail, "is an array; add [INDEX] or :string");
	else if (is_record(trail))
		refuse(trail, "is a structure; name one of its members");
	else if (!size)
		refuse(trail,
		       "has an unknown type; there are u, s and x with 8, 16, 32 or 64, and string");
	else if (size > POINTER_SIZE || size & (size - 1) || (!given && !letter_of(trail)))
		refuse(trail,
		       "is of a type that the kernel cannot print; :x shows up to 64 of its bits");
	else if (size > own)
		refuse(trail, "is smaller than the type that was given");
	else if (!locate(trail, size))
		return NULL;
	else if (given && given[1])
		return g_strdup(given);
	else
		return g_strdup_printf("%c%" PRIu64, given ? given[0] : letter_of(trail), 8 * size);
	return NULL;
}

static bool is_string(const char *type)
{
	return !g_strcmp0(type, "string") || !g_strcmp0(type, "ustring");
}

static bool make_typed(struct trail *trail, struct fetch *fetch)
{
	const struct probe_value *value = trail->value;
	const char *fault;

	if (!begin(trail))
		return false;
	for (size_t i = 0; i < value->steps->len; i++)
		if (!take_step(trail, &g_array_index(value->steps, struct probe_step, i)))
			return false;
	if (is_string(value->type))
		fetch->type = end_in_string(trail);
	else
		fetch->type = trail->bit_size ? end_in_bits(trail) : end_in_number(trail);
	if (!fetch->type)
		return false;
	fault = location_spell(trail->vantage, &trail->location);
	if (fault)
		return refuse_variable(trail, fault);
	fetch->text = g_strdup(trail->location.fetch);
	return true;
}

/* Most packaged programs have no DWARF, and few people know the registers by heart. */
static bool suggest_registers(const struct trail *trail, const char *fault)
{
	return value_refuse(
		trail->error,
		"%s %s, or name a register: at a C function's entry, "
		"integers and pointers are in %s; write NAME=REGISTER:s32, or NAME=+0(REGISTER):string",
		trail->value->text, fault, probe_arch.argument_names);
}

bool fetch_make(const struct vantage *vantage, const struct probe_value *value, struct fetch *fetch,
		GError **error)
{
	const struct subject *subject = vantage->subject;
	struct trail trail = { .vantage = vantage, .value = value, .error = error };
	bool is_return = !strcmp(value->text, "$retval");

	if (strstr(value->text, "$retval") && !vantage->on_return)
		return value_refuse(error, "$retval needs FUNC%%return");
	if (!subject->is_kernel && strstr(value->text, "$arg"))
		return suggest_registers(&trail, "works only in the kernel; name the parameter");
	if (!value->variable || (is_return && !site_function(vantage->site))) {
		fetch->text =
			g_strdup(is_return && is_string(value->type) ? "+0($retval)" : value->text);
		fetch->type = g_strdup(value->type);
		return true;
	}
	if (!site_function(vantage->site)) {
		g_autofree char *fault = g_strdup_printf(
			"needs DWARF, and none was found for that code of %s; install its "
			"debug file, build it with -g",
			subject->name);

		return suggest_registers(&trail, fault);
	}
	if (subject->file->header.e_machine != probe_arch.machine)
		return refuse(&trail,
			      "cannot be read: variables are not known for this architecture");
	return make_typed(&trail, fetch);
}
