#include "mmap_ring/open/kernel_features.h"

#include <unistd.h>

#include "mmap_ring/open/cpu_rings.h"
#include "mmap_ring/open/try_open.h"

/* A plan that any kernel accepts from any user who may sample at all. */
static struct plan minimal_plan(const struct machine *machine, const char *name)
{
	static const struct settings defaults = { .output.batch = true };
	struct event event;
	struct plan plan;

	event_parse(&event, name, NULL);
	plan_init(&plan, &defaults, machine, &event, NULL);
	plan.scope = SCOPE_OWN;
	plan.names_pmu = false;
	plan.attrs[ROLE_SAMPLES].read_format = plan.attrs[ROLE_TRACKING].read_format = 0;
	plan.attrs[ROLE_TRACKING].ATTR_BUILD_ID = plan.attrs[ROLE_TRACKING].ksymbol = 0;
	return plan;
}

static bool opens(struct plan plan)
{
	return !try_open(&plan);
}

static bool has_counters(const struct machine *machine)
{
	struct plan own = minimal_plan(machine, "cycles:uh");
	struct plan host_only = own;

	host_only.attrs[ROLE_SAMPLES].exclude_guest = 1;
	return opens(own) || opens(host_only) || opens(minimal_plan(machine, "cycles"));
}

/* Maps ever smaller rings until the kernel refuses even a page. */
static uint64_t measure_lockable(const struct plan *plan)
{
	const struct kernel *kernel = plan->machine->kernel;
	uint64_t enough = cpu_rings_max_bytes(plan->machine), total = 0;
	g_autoptr(GArray) rings = g_array_new(false, false, sizeof(struct ring));

	for (uint64_t size = 4 << 20; size >= (uint64_t)getpagesize() && total < enough;) {
		struct perf_event_attr attr = plan_ring_attr(plan, size);
		int fd = kernel->open(kernel->context, &attr, 0, plan->machine->cpus->number, 0);
		struct ring ring;

		if (fd < 0)
			break;
		if (ring_map(&ring, kernel, fd, size)) {
			size /= 2;
		} else {
			g_array_append_val(rings, ring);
			total += size;
		}
		kernel->close(kernel->context, fd);
	}
	for (unsigned int i = 0; i < rings->len; i++)
		ring_unmap(&g_array_index(rings, struct ring, i), kernel);
	return total < enough ? total : UINT64_MAX;
}

static void try_features(const struct machine *machine, struct kernel_features *features)
{
	struct plan minimal = minimal_plan(machine, "cpu-clock:u");
	struct plan cpu_wide = minimal, build_ids = minimal, cgroup_ids = minimal;

	features->refusal = try_open(&minimal);
	if (features->refusal)
		return;
	cpu_wide.scope = SCOPE_SYSTEM;
	build_ids.attrs[ROLE_TRACKING].ATTR_BUILD_ID = 1;
	cgroup_ids.attrs[ROLE_SAMPLES].sample_type |= PERF_SAMPLE_CGROUP;
	features->own_tasks = true;
	features->kernel = opens(minimal_plan(machine, "cpu-clock"));
	features->cpu_wide = opens(cpu_wide);
	features->hardware_counters = has_counters(machine);
	features->build_ids = opens(build_ids);
	features->cgroup_ids = opens(cgroup_ids);
	features->lockable_bytes = measure_lockable(&minimal);
}

void kernel_features_find_on(const struct kernel *kernel, const struct settings *settings,
			     struct kernel_features *features)
{
	struct machine machine;
	bool known = machine_read(&machine, kernel, settings->target.cpus, NULL);

	*features = (struct kernel_features){
		.paranoid = machine.paranoid,
		.max_rate = machine.max_rate,
		.max_stack = machine.max_stack,
		.refusal = ENODEV,
	};
	if (known)
		try_features(&machine, features);
	machine_clear(&machine);
}

void kernel_features_find(const struct settings *settings, struct kernel_features *features)
{
	kernel_features_find_on(&kernel_linux, settings, features);
}
