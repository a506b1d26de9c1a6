/* stubs toascii|ffs: spins for ever in the PLT stub of that function of libc. */
#include <string.h>

#include "endless_stub.h"

/* Under other names, the compiler cannot know what the calls do. */
int toascii_by_plt(int character) __asm__("toascii");
int ffs_by_plt(int bits) __asm__("ffs");

LOCATE_STUB(toascii);
LOCATE_STUB(ffs);

int main(int argc, char **argv)
{
	require(argc == 2, "a function's name");
	toascii_by_plt(ffs_by_plt(0));
	make_endless(argv[1], strcmp(argv[1], "ffs") ? &toascii_stub : &ffs_stub);
	say_ready();
	toascii_by_plt(ffs_by_plt(0));
	return EXIT_FAILURE;
}
