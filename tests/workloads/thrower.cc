/* thrower: an exception passes through fail(), and is caught. */
#include "workload.h"

extern "C" NAMED void fail(int code)
{
	throw code;
}

int main()
{
	try {
		fail(1);
	} catch (int) {
		return 0;
	}
	return 1;
}
