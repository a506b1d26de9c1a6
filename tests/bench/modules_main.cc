/* Runs each copy of module.cc in turn, as many times in all as the argument says. */
#include <cstdlib>

static long (*modules[10000])(long);
static long count;

void enroll(long (*run)(long))
{
	modules[count++] = run;
}

int main(int, char **argv)
{
	for (long i = 0; i < atol(argv[1]); i++)
		modules[i % count](i);
}
