/*
 * no_perf ERRNO PROGRAM [ARGUMENT...]: runs the program with perf_event_open() failing, as it does
 * in a container or on a locked-down kernel. -DDENIED=SYS_bpf makes that call fail instead.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "workload.h"

#ifndef DENIED
#define DENIED SYS_perf_event_open
#endif

int main(int argc, char **argv)
{
	uint32_t error = number_argument(argc, argv, 1, 0);
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, DENIED, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(filter[0]), filter };

	require(argc > 2, "no program");
	require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "no_new_privs");
	require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0, "seccomp");
	execv(argv[2], argv + 2);
	perror(argv[2]);
	return EXIT_FAILURE;
}
