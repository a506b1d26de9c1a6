/* Never run: made-up recordings point into it. It needs no libc, so it builds for any CPU. */
#define FUNCTION __attribute__((noinline, used))

static volatile int sink;

FUNCTION void leaf(void)
{
	sink++;
}

FUNCTION void middle(void)
{
	leaf();
	sink++;
}

FUNCTION void outer(void)
{
	middle();
	sink++;
}

FUNCTION void entry(void)
{
	outer();
	sink++;
}
