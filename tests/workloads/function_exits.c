/*
 * function_exits: functions that leave in all the ways that compilers use, and one that is handed
 * bad pointers. Build it with sibling calls.
 */
#include "workload.h"

#define ROUNDS 10

struct node {
	int kind;
	const char *name;
	struct node *next;
};

volatile int sink;

NAMED int descend(int depth);
NAMED int leaf(int number);
NAMED int passes_on(int number);
NAMED int chooses(int number);
NAMED int strays(int number);
NAMED int dispatches(int (*function)(int), int number);
NAMED __attribute__((cold)) void complain(void);
NAMED void inspect(struct node *node);

int descend(int depth)
{
	int below = depth ? descend(depth - 1) : 0;

	sink = below;
	return below + 1;
}

int leaf(int number)
{
	return number + 100;
}

int passes_on(int number)
{
	if (number & 1) {
		sink = number;
		return leaf(number);
	}
	return sink = -1;
}

int chooses(int number)
{
	switch (number) {
	case 0:
		return sink = 5;
	case 1:
		return leaf(2) + 1;
	case 2:
		return leaf(3);
	case 3:
		sink = 1;
		return 7;
	case 4:
		return leaf(4) * 2;
	default:
		return 0;
	}
}

void complain(void)
{
	sink = 0;
}

int strays(int number)
{
	if (number == 3) {
		complain();
		return leaf(0) + 1;
	}
	return sink = 1;
}

int dispatches(int (*function)(int), int number)
{
	return function(number);
}

void inspect(struct node *node)
{
	sink = !node;
}

/* Inlined in the loop, and called through a pointer too. */
static inline __attribute__((always_inline)) void step(void)
{
	sink = 2;
}

void (*volatile stepper)(void) = step;

int main(void)
{
	struct node last = { 0, "last", NULL }, first = { 7, "first", &last };

	for (int i = 0; i < ROUNDS; i++) {
		descend(199);
		passes_on(i % 2);
		chooses(i % 5);
		strays(i);
		dispatches(leaf, 1);
		inspect(&first);
		inspect(&last);
		inspect(NULL);
		inspect((struct node *)-1);
		step();
	}
	stepper();
	return 0;
}
