#include "mmap_ring/sys/cpus.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#define ONLINE_CPUS MACHINE_CPUS "/online"

static int64_t read_sysctl(const struct kernel *kernel, const char *name, int64_t otherwise)
{
	g_autofree char *text = kernel_read_file(kernel, "/proc/sys/kernel/perf_event_%s", name);

	return text ? g_ascii_strtoll(text, NULL, 10) : otherwise;
}

GArray *machine_parse_cpus(const char *list)
{
	GArray *cpus = g_array_new(false, false, sizeof(int));

	while (list && g_ascii_isdigit(*list)) {
		char *end;
		long first = strtol(list, &end, 10);
		long last = *end == '-' ? strtol(end + 1, &end, 10) : first;

		for (long number = first; number <= last && number < CPU_NUMBER_LIMIT; number++)
			g_array_append_vals(cpus, &(int){ number }, 1);
		list = end + (*end == ',');
	}
	return cpus;
}

GArray *machine_online_cpus(const struct kernel *kernel)
{
	g_autofree char *online = kernel_read_file(kernel, ONLINE_CPUS);

	return machine_parse_cpus(online);
}

uint64_t machine_rate_limit(const struct kernel *kernel)
{
	return read_sysctl(kernel, "max_sample_rate", 100000);
}

static struct cpu *find_cpu(struct machine *machine, int number)
{
	for (unsigned int i = 0; i < machine->possible_count; i++)
		if (machine->cpus[i].number == number)
			return &machine->cpus[i];
	return NULL;
}

/* Only core PMUs have a file `cpus`. The type of one that covers all CPUs is not needed. */
static void read_pmu(struct machine *machine, const char *name)
{
	g_autofree char *list = kernel_read_file(machine->kernel, MACHINE_PMUS "/%s/cpus", name);
	g_autofree char *type = kernel_read_file(machine->kernel, MACHINE_PMUS "/%s/type", name);
	g_autoptr(GArray) cpus = machine_parse_cpus(list);

	if (type && !strcmp(name, "ibs_op"))
		machine->ibs_op = strtoul(type, NULL, 10);
	if (type && !strcmp(name, "ibs_fetch"))
		machine->ibs_fetch = strtoul(type, NULL, 10);
	machine->ignores_precision |=
		list && (g_str_has_prefix(name, "armv") || g_str_has_prefix(name, "apple_"));
	if (!type || !cpus->len || cpus->len >= machine->cpu_count)
		return;
	g_info("hybrid CPU: the PMU %s serves CPUs %s", name, g_strchomp(list));
	for (unsigned int i = 0; i < cpus->len; i++) {
		struct cpu *cpu = find_cpu(machine, g_array_index(cpus, int, i));

		if (cpu)
			cpu->pmu = strtoul(type, NULL, 10);
	}
}

static void read_pmus(struct machine *machine)
{
	g_autoptr(GDir) pmus = kernel_open_dir(machine->kernel, MACHINE_PMUS);
	const char *name;

	while (pmus && (name = g_dir_read_name(pmus)))
		read_pmu(machine, name);
}

static void add_cpus(struct machine *machine, const char *list)
{
	g_autoptr(GArray) cpus = machine_parse_cpus(list);

	machine->cpus = g_renew(struct cpu, machine->cpus, machine->possible_count + cpus->len);
	for (unsigned int i = 0; i < cpus->len; i++) {
		struct cpu cpu = { .number = g_array_index(cpus, int, i) };

		if (!find_cpu(machine, cpu.number))
			machine->cpus[machine->possible_count++] = cpu;
	}
}

/* Some of the chosen CPUs may be offline, but not all of them. */
static bool choose_cpus(struct machine *machine, const GArray *chosen, const char *online,
			GError **error)
{
	unsigned int count = chosen ? chosen->len : machine->possible_count;

	for (unsigned int i = 0; i < count; i++) {
		int number = chosen ? g_array_index(chosen, int, i) : machine->cpus[i].number;
		struct cpu *cpu = find_cpu(machine, number);

		if (cpu) {
			cpu->sampled = true;
			machine->sampled_count += cpu < machine_end(machine);
		}
		if (!cpu || (i == count - 1 && !machine->sampled_count))
			return errno_error(error, ENODEV, "CPU %d is not online; choose from %s",
					   number, online);
	}
	return true;
}

bool machine_read(struct machine *machine, const struct kernel *kernel, const GArray *chosen,
		  GError **error)
{
	g_autofree char *online = kernel_read_file(kernel, ONLINE_CPUS);
	g_autofree char *possible = kernel_read_file(kernel, MACHINE_CPUS "/possible");

	*machine = (struct machine){
		.kernel = kernel,
		.paranoid = read_sysctl(kernel, "paranoid", 2),
		.max_rate = machine_rate_limit(kernel),
		.max_stack = read_sysctl(kernel, "max_stack", PERF_MAX_STACK_DEPTH),
	};
	add_cpus(machine, online);
	machine->cpu_count = machine->possible_count;
	add_cpus(machine, possible);
	if (!machine->cpu_count)
		return errno_error(error, ENOENT, "cannot read " ONLINE_CPUS "; is /sys mounted?");
	read_pmus(machine);
	return choose_cpus(machine, chosen, g_strchomp(online), error);
}

void machine_clear(struct machine *machine)
{
	g_clear_pointer(&machine->cpus, g_free);
}

uint32_t machine_pid_namespace(void)
{
	const ino_t first_namespace = 0xeffffffc;
	struct stat namespace;

	if (stat("/proc/self/ns/pid", &namespace) || namespace.st_ino == first_namespace)
		return 0;
	return namespace.st_ino;
}
