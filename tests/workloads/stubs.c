/* stubs: calls two trivial functions of libc through the PLT for ever, and others never. */
#include "workload.h"

/* Declared here, so that no header can make them inline. */
int toascii(int character);
int ffs(int bits);

int main(int argc, char **argv)
{
	say_ready();
	if (argc > 1)
		return getpid() + getppid() + symlink(argv[0], argv[1]);
	for (int i = 0;; i = toascii(ffs(i))) {
	}
}
