/*
 * bpf_filter NAME...: for each name, loads a BPF socket filter of that name onto its own socket
 * pair, says "loaded", takes the name as its command, and runs the filter from one go until it has
 * spent 300 ms. Then it unloads it, so that the next one may get the same address.
 */
#include <linux/bpf.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "workload.h"

#define STEPS 3000
#define MILLISECONDS 300

static int load(const char *name)
{
	static struct bpf_insn code[STEPS + 3];
	union bpf_attr request;
	int program;

	/* Squares the packet's length again and again, and drops the packet. */
	code[0] = (struct bpf_insn){ BPF_LDX | BPF_MEM | BPF_W, BPF_REG_0, BPF_REG_1, 0, 0 };
	for (int i = 1; i <= STEPS; i++)
		code[i] = (struct bpf_insn){ BPF_ALU64 | BPF_MUL | BPF_X, BPF_REG_0, BPF_REG_0, 0,
					     0 };
	code[STEPS + 1] = (struct bpf_insn){ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 0 };
	code[STEPS + 2] = (struct bpf_insn){ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 };

	memset(&request, 0, sizeof(request));
	request.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	request.insns = (uintptr_t)code;
	request.insn_cnt = STEPS + 3;
	request.license = (uintptr_t) "MIT";
	snprintf(request.prog_name, sizeof(request.prog_name), "%s", name);
	program = syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));
	require(program >= 0, "BPF_PROG_LOAD");
	return program;
}

static void send_for_a_while(int fd)
{
	int64_t end = cpu_microseconds() + MILLISECONDS * 1000;

	while (cpu_microseconds() < end)
		for (int i = 0; i < 100; i++)
			require(write(fd, "", 1) == 1, "write");
}

int main(int argc, char **argv)
{
	say_ready();
	for (int i = 1; i < argc; i++) {
		int program = load(argv[i]), pair[2];

		require(!socketpair(AF_UNIX, SOCK_DGRAM, 0, pair), "socketpair");
		require(!setsockopt(pair[1], SOL_SOCKET, SO_ATTACH_BPF, &program, sizeof(program)),
			"SO_ATTACH_BPF");
		prctl(PR_SET_NAME, argv[i]);
		say("loaded");
		await_go();
		send_for_a_while(pair[0]);
		close(pair[0]);
		close(pair[1]);
		usleep(100000); /* the socket lets go after a grace period */
		close(program);
		usleep(100000);
	}
	return 0;
}
