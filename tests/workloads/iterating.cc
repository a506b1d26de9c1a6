/* iterating: after a go, it calls visit() of the iterator ten times. Every other call throws. */
#include "workload.h"

extern "C" void visit(void (*callback)(int), int number);

static void throw_if_odd(int number)
{
	if (number % 2)
		throw number;
}

int main()
{
	int caught = 0;

	say_ready();
	await_go();
	for (int i = 0; i < 10; i++) {
		try {
			visit(throw_if_odd, i);
		} catch (int) {
			caught++;
		}
	}
	return caught != 5;
}
