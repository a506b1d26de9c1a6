#include "symbols/probe/fetch/location.h"

#include <dwarf.h>
#include <inttypes.h>

#include "symbols/probe/arch.h"
#include "symbols/probe/fetch/expression.h"

#define GUARD_BYTES_MAX 16

static char *spell_global(const struct vantage *vantage, uint64_t address)
{
	uint64_t probe = vantage->address, offset;

	if (vantage->subject->is_kernel)
		return subject_spell_kernel_data(vantage->subject, address);
	if (!subject_file_offset(vantage->subject, probe, &offset))
		return NULL;
	/* The kernel goes by the probe's own mapping, as though all segments lay as in the file. */
	return g_strdup_printf("@+%" PRId64, (int64_t)(address - probe + offset));
}

const char *location_spell(const struct vantage *vantage, struct location *location)
{
	g_autofree char *text = NULL;
	int64_t offset = location->offset;

	if (!location->in_memory && (location->linked || (location->fetch[0] && offset)))
		return COMPUTED;
	if (location->linked)
		text = spell_global(vantage, offset);
	else if (!location->fetch[0])
		text = g_strdup_printf(location->in_memory ? "@%" PRIu64 : "\\%" PRIu64,
				       location->offset);
	else if (location->in_memory)
		text = g_strdup_printf("%+" PRId64 "(%s)", offset, location->fetch);
	else
		return NULL;
	if (!text)
		return "has no one address that can be known: it is per CPU, freed or hidden";
	*location = (struct location){};
	if (g_strlcpy(location->fetch, text, sizeof(location->fetch)) > FETCH_TEXT_MAX)
		return "takes more steps than the kernel will follow";
	return NULL;
}

const char *location_follow(const struct vantage *vantage, struct location *location)
{
	const char *fault = location->in_memory ? location_spell(vantage, location) : NULL;

	location->in_memory = true;
	return fault;
}

/* Narrows a variable that lies in several places to the piece that has all the wanted bytes. */
static bool choose_piece(struct inquiry *inquiry, struct expression *expression)
{
	size_t start = 0;

	for (size_t i = 0; i < expression->count; i++) {
		const Dwarf_Op *op = &expression->ops[i];

		if (op->atom == DW_OP_bit_piece)
			return false;
		if (op->atom != DW_OP_piece)
			continue;
		if (inquiry->offset < op->number) {
			*expression = (struct expression){ expression->ops + start, i - start };
			return i > start && inquiry->size <= op->number - inquiry->offset;
		}
		inquiry->offset -= op->number;
		start = i + 1;
	}
	return !start && expression->count;
}

static uint64_t guard_size(const struct inquiry *inquiry)
{
	g_autoptr(GBytes) code =
		inquiry->at_entry
			? subject_read_code(inquiry->vantage->subject,
					    inquiry->vantage->site->address, GUARD_BYTES_MAX)
			: NULL;

	return code ? probe_arch_guard_size(code) : 0;
}

/*
 * gcc gives an empty range to a parameter that changes before the first instruction, and clang
 * starts a parameter's range after the function's landing pad.
 */
static bool choose_range(struct inquiry *inquiry, struct expression *expression)
{
	struct site *site = inquiry->vantage->site;
	Dwarf_Addr base, start, end, entry;
	bool entering = inquiry->parameter && !site->line &&
			site_entry_of(site_function(site), &entry) && entry == site->address;
	uint64_t guard = entering ? guard_size(inquiry) : 0;
	Dwarf_Op *ops;

	for (ptrdiff_t at = 0; (at = dwarf_getlocations(&inquiry->attribute, at, &base, &start,
							&end, &ops, &expression->count)) > 0;) {
		expression->ops = ops;
		inquiry->listed = end != (Dwarf_Addr)-1;
		if ((start <= site->address && site->address < end) ||
		    (entering && start - site->address <= guard))
			return true;
	}
	return false;
}

/* An optimiser may skip filling a slot, and first store another parameter there. */
static bool belongs_to_another(const struct inquiry *inquiry, int number)
{
	struct inquiry other = *inquiry;
	struct expression expression;
	Dwarf_Die child;

	for_each_child(&child, site_frame(inquiry->vantage->site))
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
static const char *before_prologue(const struct inquiry *inquiry, const Dwarf_Op *op,
				   struct location *location)
{
	const struct subject *subject = inquiry->vantage->subject;
	const struct subject_function *function =
		subject_function_at(subject, inquiry->vantage->site->address);
	g_autoptr(GBytes) code =
		function ? subject_read_code(subject, function->address, function->size) : NULL;
	struct probe_home slot = { op->atom - DW_OP_breg0, true, op->number + inquiry->offset };
	struct probe_home origin;

	if (op->atom == DW_OP_fbreg && !expression_frame_base(inquiry, &slot.base))
		return COMPUTED;
	origin = slot;
	if ((slot.base != PROBE_CFA || slot.offset < 0) &&
	    (!code || !probe_arch_trace_slot(code, slot, inquiry->size, &origin) ||
	     (!origin.in_memory && belongs_to_another(inquiry, origin.base))))
		return "is not in its place yet there; probe a line of the body";
	if (!origin.in_memory)
		return expression_from_register(origin.base, 0, location);
	expression_from_cfa(inquiry, location);
	location->offset += origin.offset;
	location->in_memory = true;
	return NULL;
}

static bool is_in_frame(const Dwarf_Op *op)
{
	return op->atom == DW_OP_fbreg || (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31);
}

/* One location for a whole function holds only once the variable has been set. */
static const char *check_moment(const struct inquiry *inquiry, const Dwarf_Op *op)
{
	const struct site *site = inquiry->vantage->site;
	int line,
		number = op->atom >= DW_OP_breg0 ? op->atom - DW_OP_breg0 : expression_register(op);
	uint64_t entry;

	if (!is_in_frame(op) && expression_register(op) < 0)
		return NULL;
	if (inquiry->vantage->on_return)
		return "is gone when the function has returned";
	if (inquiry->listed)
		return NULL;
	if (site->in_statement && is_in_frame(op))
		return "is in the frame, which is only known where a statement starts";
	if (inquiry->parameter)
		return inquiry->at_entry && (op->atom == DW_OP_fbreg ||
					     !(probe_arch.argument_registers >> number & 1))
			       ? NOT_SET
			       : NULL;
	if (site->line)
		return !dwarf_decl_line(inquiry->variable, &line) && line >= site->line ? NOT_SET
											: NULL;
	return site_entry_of(site_function(inquiry->vantage->site), &entry) &&
			       entry == site->address
		       ? NOT_SET
		       : NULL;
}

static const char *from_constant(struct inquiry *inquiry, struct location *location)
{
	unsigned int form = dwarf_whatform(&inquiry->attribute);

	*location = (struct location){};
	if (inquiry->offset ||
	    (form == DW_FORM_sdata || form == DW_FORM_implicit_const
		     ? dwarf_formsdata(&inquiry->attribute, (Dwarf_Sword *)&location->offset)
		     : dwarf_formudata(&inquiry->attribute, &location->offset)))
		return "is a constant that is no number";
	return NULL;
}

const char *location_find(const struct vantage *vantage, Dwarf_Die *variable, uint64_t offset,
			  uint64_t size, struct location *location)
{
	struct inquiry inquiry = { .vantage = vantage,
				   .variable = variable,
				   .offset = offset,
				   .size = size,
				   .parameter = dwarf_tag(variable) == DW_TAG_formal_parameter };
	Dwarf_Die *frame = site_frame(vantage->site);
	struct expression expression;
	const char *fault;
	uint64_t entry;

	inquiry.at_entry = frame && site_entry_of(frame, &entry) && entry == vantage->site->address;
	if (!dwarf_attr_integrate(variable, DW_AT_location, &inquiry.attribute))
		return dwarf_attr_integrate(variable, DW_AT_const_value, &inquiry.attribute)
			       ? from_constant(&inquiry, location)
			       : OPTIMISED_OUT;
	if (!choose_range(&inquiry, &expression) || !choose_piece(&inquiry, &expression))
		return OPTIMISED_OUT;
	fault = check_moment(&inquiry, expression.ops);
	if (fault && inquiry.parameter && inquiry.at_entry && !vantage->on_return &&
	    expression.count == 1 && is_in_frame(expression.ops))
		return before_prologue(&inquiry, expression.ops, location);
	fault = fault ?: expression_evaluate(&inquiry, expression, location);
	if (!fault && inquiry.offset && !location->in_memory)
		return "shares a register with other members, and cannot be taken out";
	location->offset += inquiry.offset;
	return fault;
}
