/* iterator: a plain C library whose functions call back. Build it with sibling calls. */
#include "workload.h"

static volatile int sink;

NAMED void visit(void (*callback)(int), int number);
NAMED void hand_over(void (*callback)(int), int number);

void visit(void (*callback)(int), int number)
{
	callback(number);
	sink = number;
}

void hand_over(void (*callback)(int), int number)
{
	callback(number);
}
