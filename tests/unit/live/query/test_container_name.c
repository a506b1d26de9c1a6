#include "live/query/container_name.h"
#include "tests/unit/support/unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

TEST(paths_give_the_known_name)
{
	static const char *const cases[][2] = {
		{ "/docker/" ID, "0123456789ab" },
		{ "/system.slice/docker-" ID ".scope/init.scope", "0123456789ab" },
		{ "/kubepods.slice/kubepods-pod1f_2e.slice/cri-containerd-" ID ".scope",
		  "0123456789ab" },
		{ "/machine.slice/libpod-conmon-" ID ".scope", "libpod-conmon-" ID ".scope" },
		{ "/lxc.payload.web/system.slice/nginx.service", "web" },
		{ "/system.slice/nginx.service/workers", "nginx.service" },
		{ "/user.slice/user@0.service/app.slice/build.scope", "build.scope" },
		{ "/batch/cafe", "[none]" },
		{ "/", "[none]" },
		{ "[unknown]", "[unknown]" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *name = container_of_cgroup(cases[i][0]);

		assert_string_equal(name, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(paths_give_the_known_name) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
