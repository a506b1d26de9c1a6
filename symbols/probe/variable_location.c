#include "symbols/probe/variable_location.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdlib.h>

#include "symbols/probe/probe_arch.h"

#define OPTIMISED_OUT "is optimised out there"
#define COMPUTED "is optimised out there: it would have to be computed"
#define NOT_SET "is not set yet there"

struct expression {
	const Dwarf_Op *ops;
	size_t count;
};

/* The state of one location_find(). */
struct location_query {
	const struct fetch_context *context;
	Dwarf_Die *variable;
	Dwarf_Attribute attribute;
	uint64_t offset;
	uint64_t size;
	bool parameter;
	bool at_entry; /* of the function that has the frame */
	bool listed;   /* a location list covers this very address */
};

static const char *expression_from_register(uint64_t number, uint64_t offset,
					    struct var_location *location)
{
	if (number >= probe_arch.register_count)
		return "is in a register that probes cannot read";
	*location = (struct var_location){ .offset = offset };
	g_strlcpy(location->fetch, probe_arch.registers[number], sizeof(location->fetch));
	return NULL;
}

/* A library's variable may have been moved into the program, or be overridden there. */
static const char *from_address(const struct location_query *query, uint64_t address,
				struct var_location *location)
{
	uint64_t slot = object_got_slot(query->context->object, address);

	if (!object_section(query->context->object, address, &(GElf_Shdr){}))
		return query->context->object->is_kernel ? "is per CPU or optimised out"
							 : OPTIMISED_OUT;
	*location = (struct var_location){ .offset = slot ?: address,
					   .in_memory = slot,
					   .linked = true };
	return slot ? location_format(query->context, location) : NULL;
}

static const char *expression_from_cfa(const struct location_query *query,
				       struct var_location *location)
{
	const struct probed_object *object = query->context->object;
	uint64_t address = query->context->point->address;
	const char *fault = "is in a frame that cannot be found there";
	Dwarf_Frame *frame = NULL;
	Dwarf_Op *ops;
	size_t count;

	if (query->at_entry)
		return expression_from_register(probe_arch.stack_pointer, probe_arch.entry_cfa,
						location);
	if ((!dwarf_cfi_addrframe(object->eh_frame, address, &frame) ||
	     !dwarf_cfi_addrframe(dwarf_getcfi(object->dwarf), address, &frame)) &&
	    !dwarf_frame_cfa(frame, &ops, &count) && count == 1 && ops->atom == DW_OP_bregx)
		fault = expression_from_register(ops->number, ops->number2, location);
	free(frame);
	return fault;
}

/* The register that an operation names, or -1. */
static int expression_register(const Dwarf_Op *op)
{
	return op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31 ? op->atom - DW_OP_reg0 : -1;
}

/* What DW_OP_fbreg counts from: a register or PROBE_CFA. */
static bool expression_frame_base(const struct location_query *query, int *base)
{
	struct probe_point *point = query->context->point;
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(point_frame(point), DW_AT_frame_base, &attribute) ||
	    dwarf_getlocation_addr(&attribute, point->address, &ops, &count, 1) != 1 || count != 1)
		return false;
	*base = ops->atom == DW_OP_call_frame_cfa ? PROBE_CFA : expression_register(ops);
	return ops->atom == DW_OP_call_frame_cfa || *base >= 0;
}

static const char *from_frame(const struct location_query *query, struct var_location *location)
{
	int base;

	if (!expression_frame_base(query, &base))
		return COMPUTED;
	if (base == PROBE_CFA)
		return expression_from_cfa(query, location);
	return query->at_entry ? NOT_SET : expression_from_register(base, 0, location);
}

static const char *begin(const struct location_query *query, const Dwarf_Op *op,
			 struct var_location *location)
{
	Dwarf_Attribute indexed;
	Dwarf_Addr address;
	const char *fault;

	*location = (struct var_location){};
	switch (op->atom) {
	case DW_OP_addr:
		return from_address(query, op->number, location);
	case DW_OP_addrx:
		if (dwarf_getlocation_attr((Dwarf_Attribute *)&query->attribute, op, &indexed) ||
		    dwarf_formaddr(&indexed, &address))
			return COMPUTED;
		return from_address(query, address, location);
	case DW_OP_breg0 ... DW_OP_breg31:
		return expression_from_register(op->atom - DW_OP_breg0, op->number, location);
	case DW_OP_fbreg:
	case DW_OP_call_frame_cfa:
		fault = (op->atom == DW_OP_fbreg ? from_frame : expression_from_cfa)(query,
										     location);
		location->offset += op->atom == DW_OP_fbreg ? op->number : 0;
		return fault;
	case DW_OP_lit0 ... DW_OP_lit31:
		location->offset = op->atom - DW_OP_lit0;
		return NULL;
	case DW_OP_const1u ... DW_OP_consts:
		location->offset = op->number;
		return NULL;
	case DW_OP_regx:
		return expression_from_register(UINT64_MAX, 0, location);
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return "is optimised out there: only the function's entry still has it";
	default:
		return COMPUTED;
	}
}

/* clang spells out how a bool is cut from its register. On entry the low byte is just that. */
static bool is_passed_bool(const struct location_query *query, struct expression expression)
{
	static const uint8_t atoms[] = { DW_OP_constu, DW_OP_and, DW_OP_convert, DW_OP_convert,
					 DW_OP_stack_value };
	const Dwarf_Op *ops = expression.ops;

	if (!query->at_entry || !query->parameter || query->size != 1 ||
	    expression.count != 1 + sizeof(atoms))
		return false;
	for (size_t i = 0; i < sizeof(atoms); i++)
		if (ops[1 + i].atom != atoms[i])
			return false;
	return ops->atom >= DW_OP_breg0 && ops->atom <= DW_OP_breg31 && !ops->number &&
	       ops[1].number == UINT32_MAX;
}

/* Returns NULL or the reason for failure, like the functions in variable_location.h. */
static const char *expression_evaluate(const struct location_query *query,
				       struct expression expression, struct var_location *location)
{
	const char *fault;

	if (expression.count == 1 && expression_register(expression.ops) >= 0)
		return expression_from_register(expression_register(expression.ops), 0, location);
	if (is_passed_bool(query, expression))
		return expression_from_register(expression.ops->atom - DW_OP_breg0, 0, location);
	fault = begin(query, expression.ops, location);
	location->in_memory = true;
	for (size_t i = 1; !fault && i < expression.count; i++) {
		const Dwarf_Op *op = &expression.ops[i];

		if (op->atom == DW_OP_plus_uconst)
			location->offset += op->number;
		else if (op->atom == DW_OP_deref)
			fault = location_follow(query->context, location);
		else if (op->atom == DW_OP_stack_value && i + 1 == expression.count)
			location->in_memory = false;
		else if (op->atom == DW_OP_form_tls_address ||
			 op->atom == DW_OP_GNU_push_tls_address)
			fault = "is thread-local, which probes cannot read";
		else
			fault = COMPUTED;
	}
	return fault;
}

#define GUARD_BYTES_MAX 16

static char *format_global(const struct fetch_context *context, uint64_t address)
{
	uint64_t probe = context->address, offset;

	if (context->object->is_kernel)
		return object_format_kernel_data(context->object, address);
	if (!object_file_offset(context->object, probe, &offset))
		return NULL;
	/*
	 * The kernel resolves @+ by the probe's own mapping, as if all segments lay as in the file.
	 */
	return g_strdup_printf("@+%" PRId64, (int64_t)(address - probe + offset));
}

const char *location_format(const struct fetch_context *context, struct var_location *location)
{
	g_autofree char *text = NULL;
	int64_t offset = location->offset;

	if (!location->in_memory && (location->linked || (location->fetch[0] && offset)))
		return COMPUTED;
	if (location->linked)
		text = format_global(context, offset);
	else if (!location->fetch[0])
		text = g_strdup_printf(location->in_memory ? "@%" PRIu64 : "\\%" PRIu64,
				       location->offset);
	else if (location->in_memory)
		text = g_strdup_printf("%+" PRId64 "(%s)", offset, location->fetch);
	else
		return NULL;
	if (!text)
		return "has no one address that can be known: it is per CPU, freed or hidden";
	*location = (struct var_location){};
	if (g_strlcpy(location->fetch, text, sizeof(location->fetch)) > FETCH_TEXT_MAX)
		return "takes more steps than the kernel will follow";
	return NULL;
}

const char *location_follow(const struct fetch_context *context, struct var_location *location)
{
	const char *fault = location->in_memory ? location_format(context, location) : NULL;

	location->in_memory = true;
	return fault;
}

/* Narrows a variable that lies in several places to the piece that has all the wanted bytes. */
static bool choose_piece(struct location_query *query, struct expression *expression)
{
	size_t start = 0;

	for (size_t i = 0; i < expression->count; i++) {
		const Dwarf_Op *op = &expression->ops[i];

		if (op->atom == DW_OP_bit_piece)
			return false;
		if (op->atom != DW_OP_piece)
			continue;
		if (query->offset < op->number) {
			*expression = (struct expression){ expression->ops + start, i - start };
			return i > start && query->size <= op->number - query->offset;
		}
		query->offset -= op->number;
		start = i + 1;
	}
	return !start && expression->count;
}

static uint64_t guard_size(const struct location_query *query)
{
	g_autoptr(GBytes) code =
		query->at_entry ? object_read_code(query->context->object,
						   query->context->point->address, GUARD_BYTES_MAX)
				: NULL;

	return code ? probe_arch_guard_size(code) : 0;
}

/*
 * gcc gives an empty range to a parameter that changes before the first instruction, and clang
 * starts a parameter's range after the function's landing pad.
 */
static bool choose_range(struct location_query *query, struct expression *expression)
{
	struct probe_point *point = query->context->point;
	Dwarf_Addr base, start, end, entry;
	bool entering = query->parameter && !point->line &&
			point_entry_of(point_function(point), &entry) && entry == point->address;
	uint64_t guard = entering ? guard_size(query) : 0;
	Dwarf_Op *ops;

	for (ptrdiff_t at = 0; (at = dwarf_getlocations(&query->attribute, at, &base, &start, &end,
							&ops, &expression->count)) > 0;) {
		expression->ops = ops;
		query->listed = end != (Dwarf_Addr)-1;
		if ((start <= point->address && point->address < end) ||
		    (entering && start - point->address <= guard))
			return true;
	}
	return false;
}

/* An optimiser may skip filling a slot, and first store another parameter there. */
static bool belongs_to_another(const struct location_query *query, int number)
{
	struct location_query other = *query;
	struct expression expression;
	Dwarf_Die child;

	for_each_child(&child, point_frame(query->context->point))
		if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
		    dwarf_attr(&child, DW_AT_location, &other.attribute) &&
		    choose_range(&other, &expression) && expression.count == 1 &&
		    expression_register(expression.ops) == number)
			return true;
	return false;
}

/*
 * The probe stays at the entry and takes the parameter from where the prologue will. After the
 * prologue it might stand at the head of a loop, and count too often.
 */
static const char *before_prologue(const struct location_query *query, const Dwarf_Op *op,
				   struct var_location *location)
{
	const struct probed_object *object = query->context->object;
	const struct object_function *function =
		object_function_at(object, query->context->point->address);
	g_autoptr(GBytes) code =
		function ? object_read_code(object, function->address, function->size) : NULL;
	struct probe_home slot = { op->atom - DW_OP_breg0, true, op->number + query->offset };
	struct probe_home origin;

	if (op->atom == DW_OP_fbreg && !expression_frame_base(query, &slot.base))
		return COMPUTED;
	origin = slot;
	if ((slot.base != PROBE_CFA || slot.offset < 0) &&
	    (!code || !probe_arch_trace_slot(code, slot, query->size, &origin) ||
	     (!origin.in_memory && belongs_to_another(query, origin.base))))
		return "is not in its place yet there; probe a line of the body";
	if (!origin.in_memory)
		return expression_from_register(origin.base, 0, location);
	expression_from_cfa(query, location);
	location->offset += origin.offset;
	location->in_memory = true;
	return NULL;
}

static bool is_in_frame(const Dwarf_Op *op)
{
	return op->atom == DW_OP_fbreg || (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31);
}

/* One location for a whole function holds only once the variable has been set. */
static const char *check_moment(const struct location_query *query, const Dwarf_Op *op)
{
	const struct probe_point *point = query->context->point;
	int line,
		number = op->atom >= DW_OP_breg0 ? op->atom - DW_OP_breg0 : expression_register(op);
	uint64_t entry;

	if (!is_in_frame(op) && expression_register(op) < 0)
		return NULL;
	if (query->context->on_return)
		return "is gone when the function has returned";
	if (query->listed)
		return NULL;
	if (point->in_statement && is_in_frame(op))
		return "is in the frame, which is only known where a statement starts";
	if (query->parameter)
		return query->at_entry && (op->atom == DW_OP_fbreg ||
					   !(probe_arch.argument_registers >> number & 1))
			       ? NOT_SET
			       : NULL;
	if (point->line)
		return !dwarf_decl_line(query->variable, &line) && line >= point->line ? NOT_SET
										       : NULL;
	return point_entry_of(point_function(query->context->point), &entry) &&
			       entry == point->address
		       ? NOT_SET
		       : NULL;
}

static const char *from_constant(struct location_query *query, struct var_location *location)
{
	unsigned int form = dwarf_whatform(&query->attribute);

	*location = (struct var_location){};
	if (query->offset ||
	    (form == DW_FORM_sdata || form == DW_FORM_implicit_const
		     ? dwarf_formsdata(&query->attribute, (Dwarf_Sword *)&location->offset)
		     : dwarf_formudata(&query->attribute, &location->offset)))
		return "is a constant that is no number";
	return NULL;
}

const char *location_find(const struct fetch_context *context, Dwarf_Die *variable, uint64_t offset,
			  uint64_t size, struct var_location *location)
{
	struct location_query query = { .context = context,
					.variable = variable,
					.offset = offset,
					.size = size,
					.parameter =
						dwarf_tag(variable) == DW_TAG_formal_parameter };
	Dwarf_Die *frame = point_frame(context->point);
	struct expression expression;
	const char *fault;
	uint64_t entry;

	query.at_entry = frame && point_entry_of(frame, &entry) && entry == context->point->address;
	if (!dwarf_attr_integrate(variable, DW_AT_location, &query.attribute))
		return dwarf_attr_integrate(variable, DW_AT_const_value, &query.attribute)
			       ? from_constant(&query, location)
			       : OPTIMISED_OUT;
	if (!choose_range(&query, &expression) || !choose_piece(&query, &expression))
		return OPTIMISED_OUT;
	fault = check_moment(&query, expression.ops);
	if (fault && query.parameter && query.at_entry && !context->on_return &&
	    expression.count == 1 && is_in_frame(expression.ops))
		return before_prologue(&query, expression.ops, location);
	fault = fault ?: expression_evaluate(&query, expression, location);
	if (!fault && query.offset && !location->in_memory)
		return "shares a register with other members, and cannot be taken out";
	location->offset += query.offset;
	return fault;
}
