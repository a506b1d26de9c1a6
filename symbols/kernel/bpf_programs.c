#include "symbols/kernel/bpf_programs.h"

#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "config/base/clock.h"

#define IMAGE_BYTES_MAX (64 << 20)

uint32_t bpf_programs_next(uint32_t id)
{
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.start_id = id;
	return syscall(SYS_bpf, BPF_PROG_GET_NEXT_ID, &request, sizeof(request)) ? 0
										 : request.next_id;
}

bool bpf_programs_has(uint32_t id)
{
	return bpf_programs_next(id - 1) == id;
}

static uint64_t to_monotonic(uint64_t boot_time)
{
	uint64_t awake = clock_now();
	uint64_t asleep =
		clock_read(CLOCK_BOOTTIME) - clock_namespace_offset(CLOCK_BOOTTIME) - awake;

	return boot_time - MIN(boot_time, asleep);
}

/* `image` gets the code of all its functions, one after the other. */
static bool ask(uint32_t id, struct bpf_code *code, uint8_t *image, uint32_t room)
{
	struct bpf_prog_info info;
	union bpf_attr request;
	bool described;
	int fd;

	memset(&request, 0, sizeof(request));
	request.prog_id = id;
	fd = syscall(SYS_bpf, BPF_PROG_GET_FD_BY_ID, &request, sizeof(request));
	if (fd < 0)
		return false;

	memset(&info, 0, sizeof(info));
	info.nr_jited_ksyms = info.nr_jited_func_lens = BPF_FUNCTIONS_MAX;
	info.jited_prog_insns = (uintptr_t)image;
	info.jited_prog_len = room;
	info.jited_ksyms = (uintptr_t)code->starts;
	info.jited_func_lens = (uintptr_t)code->sizes;
	memset(&request, 0, sizeof(request));
	request.info.bpf_fd = fd;
	request.info.info_len = sizeof(info);
	request.info.info = (uintptr_t)&info;
	described = !syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &request, sizeof(request));
	close(fd);

	code->loaded_at = to_monotonic(info.load_time);
	code->count = MIN(MIN(info.nr_jited_ksyms, info.nr_jited_func_lens), BPF_FUNCTIONS_MAX);
	/* The kernel clears the pointers when it hides addresses. */
	return described && info.jited_ksyms && info.jited_func_lens && info.jited_prog_len &&
	       (!room || (info.jited_prog_insns && info.jited_prog_len >= room));
}

bool bpf_programs_describe(uint32_t id, struct bpf_code *code)
{
	return ask(id, code, NULL, 0);
}

static bool copy_from(uint32_t id, const struct bpf_function *function, uint8_t *bytes)
{
	g_autofree uint8_t *image = NULL;
	struct bpf_code code;
	uint64_t before = 0;
	size_t i = 0;

	if (!bpf_programs_describe(id, &code) ||
	    (!function->id && code.loaded_at > function->since))
		return false;
	while (i < code.count && code.starts[i] != function->start)
		before += code.sizes[i++];
	if (i == code.count || code.sizes[i] != function->size || before > IMAGE_BYTES_MAX)
		return false;
	image = g_malloc0(before + function->size);
	return ask(id, &code, image, before + function->size) &&
	       memcpy(bytes, image + before, function->size);
}

bool bpf_programs_copy(const struct bpf_function *function, uint8_t *bytes)
{
	uint32_t id = 0;

	if (function->id)
		return copy_from(function->id, function, bytes);
	for (int seen = 0; seen < BPF_PROGRAMS_MAX && (id = bpf_programs_next(id)); seen++)
		if (copy_from(id, function, bytes))
			return true;
	return false;
}
