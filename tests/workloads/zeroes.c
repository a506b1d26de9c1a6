/*
 * zeroes [MILLISECONDS]: spends half its time in user_half(), and half in the kernel under
 * main > kernel_half > read_zeroes.
 */
#include <fcntl.h>

#include "workload.h"

#define HALF_MILLISECONDS 10

static NAMED void read_zeroes(int fd)
{
	static char buffer[1 << 20];

	require(read(fd, buffer, sizeof(buffer)) > 0, "read");
}

static NAMED void kernel_half(int fd)
{
	int64_t end = cpu_microseconds() + HALF_MILLISECONDS * 1000;

	while (cpu_microseconds() < end)
		read_zeroes(fd);
}

static NAMED void user_half(void)
{
	burn(HALF_MILLISECONDS);
}

int main(int argc, char **argv)
{
	int64_t left = number_argument(argc, argv, 1, FOREVER);
	int fd = open("/dev/zero", O_RDONLY);

	require(fd >= 0, "/dev/zero");
	say_ready();
	for (; left > 0; left -= 2 * HALF_MILLISECONDS) {
		user_half();
		kernel_half(fd);
	}
	return 0;
}
