/* thumb: a 32-bit Arm program without a C library, which spends a while in `inner`. */
static __attribute__((noinline)) void inner(void)
{
	for (int i = 0; i < 20000000; i++)
		__asm__ volatile("");
}

void start(void);

void start(void)
{
	inner();
#ifdef __arm__
	__asm__ volatile("mov r0, #0; mov r7, #1; svc #0");
#endif
}
