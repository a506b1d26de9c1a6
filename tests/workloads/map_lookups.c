/*
 * map_lookups: from a go on, looks a large value up in a BPF map, for ever. Meanwhile the kernel
 * runs no BPF program at a sample, and drops the sample instead.
 */
#include <linux/bpf.h>
#include <sys/syscall.h>

#include "workload.h"

int main(void)
{
	static char value[1 << 20];
	const uint32_t key = 0;
	static union bpf_attr map, lookup;
	int fd;

	map.map_type = BPF_MAP_TYPE_ARRAY;
	map.key_size = sizeof(key);
	map.value_size = sizeof(value);
	map.max_entries = 1;
	fd = syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof(map));
	require(fd >= 0, "BPF_MAP_CREATE");
	lookup.map_fd = fd;
	lookup.key = (uintptr_t)&key;
	lookup.value = (uintptr_t)value;
	say_ready();
	await_go();
	for (;;)
		require(!syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &lookup, sizeof(lookup)), "lookup");
}
