/* long_name: spins for 200 ms in a function whose name the build gives, as -DFUNCTION=NAME. */
#include "workload.h"

static NAMED void FUNCTION(void)
{
	burn(200);
}

int main(void)
{
	say_ready();
	FUNCTION();
	return 0;
}
