/* split [MILLISECONDS]: spends 60, 30 and 10 percent of its time in three functions. */
#include "workload.h"

#define ROUND_MILLISECONDS 20

static NAMED void sixty(void)
{
	burn(12);
}

static NAMED void thirty(void)
{
	burn(6);
}

static NAMED void ten(void)
{
	burn(2);
}

int main(int argc, char **argv)
{
	int64_t left = number_argument(argc, argv, 1, FOREVER);

	say_ready();
	for (; left > 0; left -= ROUND_MILLISECONDS) {
		sixty();
		thirty();
		ten();
	}
	return 0;
}
