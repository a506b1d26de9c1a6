#include "display/text/stack_end_names.h"

static const struct {
	const char *name;
	const char *mark;
} endings[STACK_END_COUNT] = {
	[STACK_COMPLETE] = { "complete", NULL },
	[STACK_TRUNCATED] = { "truncated", "[truncated]" },
	[STACK_BROKEN] = { "broken", "[broken]" },
	[STACK_PARTIAL] = { "partial", NAME_PARTIAL },
};

const char *stack_end_name(enum stack_end end)
{
	return endings[end].name;
}

const char *stack_end_mark(enum stack_end end)
{
	return endings[end].mark;
}
