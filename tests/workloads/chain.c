/* chain [MILLISECONDS]: spends all its time under main > outer > middle > inner. */
#include "workload.h"

static NAMED void inner(int64_t milliseconds)
{
	burn(milliseconds);
}

static NAMED void middle(int64_t milliseconds)
{
	inner(milliseconds);
}

static NAMED void outer(int64_t milliseconds)
{
	middle(milliseconds);
}

int main(int argc, char **argv)
{
	say_ready();
	outer(number_argument(argc, argv, 1, FOREVER));
	return 0;
}
