#include "symbols/probe/variable_location.h"

#include <dwarf.h>
#include <inttypes.h>

#include "symbols/probe/dwarf_expression.h"
#include "symbols/probe/probe_arch.h"

#define GUARD_BYTES_MAX 16

static char *format_global(const struct fetch_context *context, uint64_t address)
{
	uint64_t probe = context->address, offset;

	if (context->object->is_kernel)
		return object_format_kernel_data(context->object, address);
	if (!object_file_offset(context->object, probe, &offset))
		return NULL;
	/* The kernel goes by the probe's own mapping, as though all segments lay as in the file. */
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
