#include "display/words/ending.h"

static const struct {
	const char *name;
	const char *mark;
} endings[STACK_END_COUNT] = {
	[STACK_COMPLETE] = { "complete", NULL },
	[STACK_TRUNCATED] = { "truncated", "[truncated]" },
	[STACK_BROKEN] = { "broken", "[broken]" },
	[STACK_PARTIAL] = { "partial", NAME_PARTIAL },
};

const char *ending_name(enum stack_end end)
{
	return endings[end].name;
}

const char *ending_mark(enum stack_end end)
{
	return endings[end].mark;
}
