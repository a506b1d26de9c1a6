#include <stdbool.h>

#include "mmap_ring/bpf/refusal.h"
#include "tests/unit/support/unit.h"

TEST(test_kernels_that_bpf_can_hang_are_refused)
{
	static const struct {
		struct utsname system;
		bool refused;
	} kernels[] = {
		{ { .release = "5.15.0-91-generic", .version = "#101-Ubuntu SMP" }, false },
		{ { .release = "5.19.0-50-generic", .version = "#50-Ubuntu SMP" }, true },
		{ { .release = "6.1.25-37.47.amzn2023.x86_64" }, true },
		{ { .release = "6.1.36" }, false },
		{ { .release = "6.1.0-9-amd64", .version = "#1 SMP Debian 6.1.27-1" }, true },
		{ { .release = "6.1.0-18-arm64", .version = "#1 SMP Debian 6.1.76-1" }, false },
		{ { .release = "6.2.16-3-pve" }, true },
		{ { .release = "6.4.0-1" }, false },
		{ { .release = "6.12.9+bpo-amd64", .version = "#1 SMP Debian 6.12.9-1" }, false },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++)
		if (!refusal_of_kernel(&kernels[i].system) == kernels[i].refused)
			fail_msg("%s", kernels[i].system.release);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_kernels_that_bpf_can_hang_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
