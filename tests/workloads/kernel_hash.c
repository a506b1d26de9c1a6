/*
 * kernel_hash ALGORITHM MILLISECONDS: takes the algorithm's name as its command, and has the kernel
 * hash zeroes with it. For a guest only: the kernel may load modules for it.
 */
#include <linux/if_alg.h>
#include <sys/socket.h>

#include "workload.h"

int main(int argc, char **argv)
{
	static char zeroes[1 << 16];
	struct sockaddr_alg address = { .salg_family = AF_ALG, .salg_type = "hash" };
	int algorithm = socket(AF_ALG, SOCK_SEQPACKET, 0), hash;
	int64_t end;

	require(argc == 3 && algorithm >= 0, "AF_ALG");
	snprintf((char *)address.salg_name, sizeof(address.salg_name), "%s", argv[1]);
	require(!bind(algorithm, (struct sockaddr *)&address, sizeof(address)), argv[1]);
	hash = accept(algorithm, NULL, NULL);
	prctl(PR_SET_NAME, argv[1]);
	end = cpu_microseconds() + 1000 * number_argument(argc, argv, 2, 0);
	while (cpu_microseconds() < end)
		require(write(hash, zeroes, sizeof(zeroes)) > 0, "write");
	return 0;
}
