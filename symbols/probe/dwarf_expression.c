#include "symbols/probe/dwarf_expression.h"

#include <dwarf.h>
#include <stdlib.h>

#include "symbols/probe/probe_arch.h"

const char *expression_from_register(uint64_t number, uint64_t offset,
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

const char *expression_from_cfa(const struct location_query *query, struct var_location *location)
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

int expression_register(const Dwarf_Op *op)
{
	return op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31 ? op->atom - DW_OP_reg0 : -1;
}

bool expression_frame_base(const struct location_query *query, int *base)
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

const char *expression_evaluate(const struct location_query *query, struct expression expression,
				struct var_location *location)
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
