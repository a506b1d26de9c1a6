/* What the name of -G stands for, in a made-up /proc and made-up hierarchies. */
#include "live/source/cgroup_target.h"
#include "tests/unit/support/fake_kernel.h"
#include "tests/unit/support/unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER_ID "0123ffff89abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UNIFIED "30 1 0:2 / /v2 rw - cgroup2 cgroup2 rw\n"
#define VERSION_1 "31 1 0:3 / /v1 rw - cgroup cgroup rw,cpu\n"

static void put_process(struct fake_kernel *fake, int pid, const char *old, const char *unified)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/cgroup", pid, pid);
	g_autofree char *text = g_strdup_printf("1:cpu:%s\n0::%s\n", old, unified);

	fake_kernel_put_file(fake, path, text);
}

/* `expected` is the cgroup, the pids in order, or words of the error. */
static void expect(const struct fake_kernel *fake, const char *name, const char *expected)
{
	struct target_settings target = { .cgroup = g_strdup(name) };
	g_autoptr(GString) found = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	if (cgroup_target_resolve(&fake->kernel, &target, &error)) {
		g_string_append(found, target.cgroup ?: "pids");
		for (unsigned int i = 0; target.pids && i < target.pids->len; i++)
			g_string_append_printf(found, " %d", g_array_index(target.pids, pid_t, i));
		assert_string_equal(found->str, expected);
	} else if (!strstr(error->message, expected)) {
		fail_msg("%s: %s", name, error->message);
	}
	g_clear_pointer(&target.pids, g_array_unref);
	g_free(target.cgroup);
}

TEST(units_and_containers_are_found)
{
	static const char *const cases[][2] = {
		{ "api", "/v2/system.slice/api.service" },
		{ "api.service", "/v2/system.slice/api.service" },
		{ "system", "/v2/system.slice" },
		{ "/v2/system.slice/", "/v2/system.slice" },
		{ "0123456789ab", "/v2/system.slice/docker-" ID ".scope" },
		{ ID, "/v2/system.slice/docker-" ID ".scope" },
		{ "box", "/v2/lxc.payload.box" },
		{ "0123", "'0123' names 2 cgroups" },
		{ "cron", "\n  /v2/lxc.payload.box/cron.service\n  /v2/system.slice/cron.service" },
		{ "ap", "ap" },
		{ "012", "012" },
	};
	static const char *const files[] = {
		"/v2/system.slice/api.service/f",
		"/v2/system.slice/api-gateway.service/f",
		"/v2/system.slice/cron.service/f",
		"/v2/system.slice/docker-" ID ".scope/" ID "/f",
		"/v2/machine.slice/libpod-conmon-" ID ".scope/f",
		"/v2/docker/" OTHER_ID "/f",
		"/v2/lxc.payload.box/cron.service/f",
	};

	fake_kernel_put_file(*state, "/proc/self/mountinfo", UNIFIED VERSION_1);
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		fake_kernel_put_file(*state, files[i], "");
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		expect(*state, cases[i][0], cases[i][1]);
}

TEST(a_folder_of_version_1_means_its_processes_and_no_others)
{
	struct fake_kernel *fake = *state;

	fake_kernel_put_file(fake, "/proc/self/mountinfo", UNIFIED VERSION_1);
	fake_kernel_put_file(fake, "/v1/web/cgroup.procs", "");
	expect(fake, "/v1/web", "/v1/web has no process");

	fake_kernel_put_file(fake, "/v1/web/pool/cgroup.procs", "7\n");
	fake_kernel_put_file(fake, "/v2/shop/cgroup.procs", "7\n");
	put_process(fake, 7, "/web/pool", "/shop");
	expect(fake, "/v1/web", "/v2/shop");
	expect(fake, "web", "/v2/shop");
	assert_string_equal(fake->log->str, "");

	fake_kernel_put_file(fake, "/v2/shop/other/cgroup.procs", "8\n");
	expect(fake, "/v1/web", "pids 7");
	assert_non_null(strstr(fake->log->str, "follows the 1 process in it now"));

	fake_kernel_put_file(fake, "/v2/web/pool/cgroup.procs", "7\n");
	put_process(fake, 7, "/web/pool", "/web/pool");
	expect(fake, "/v1/web", "/v2/web");

	fake_kernel_put_file(fake, "/proc/self/mountinfo", VERSION_1);
	expect(fake, "/v1/web", "pids 7");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_KERNEL(units_and_containers_are_found),
		ON_FAKE_KERNEL(a_folder_of_version_1_means_its_processes_and_no_others),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
