/* digests MILLISECONDS: spends its time in libcrypto's assembly, under main > digest. */
#include <openssl/sha.h>

#include "workload.h"

static NAMED void digest(void)
{
	static unsigned char text[1 << 18], sum[SHA512_DIGEST_LENGTH];

	SHA512(text, sizeof(text), sum);
}

int main(int argc, char **argv)
{
	int64_t end = number_argument(argc, argv, 1, 0) * 1000;

	say_ready();
	while (cpu_microseconds() < end)
		digest();
	return 0;
}
