/* Spins, and exports what a node with V8 99.1 would be known by. */
#include <stdio.h>

int v8dbg_TaggedSize = 8;
int major __asm__("_ZN2v88internal7Version6major_E") = 99;
int minor __asm__("_ZN2v88internal7Version6minor_E") = 1;

int main(void)
{
	puts("ready");
	fflush(stdout);
	for (;;)
		;
}
