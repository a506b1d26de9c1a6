/* The causes that name no process: steal, and pressure that no other finding explains. */
#include <unistd.h>

#include "live/why/causes.h"

/* Of all CPUs' time, and of the time that they wanted to run. */
#define STEAL_MIN 0.05
#define STEAL_SHARE_MIN 0.15

/* Pages a second. */
#define SWAPPING_MIN 256

#define KIND(name) (1U << FINDING_##name)

static const struct pressure_cause {
	enum pressure_kind pressure;
	double least;
	enum finding_kind kind;
	unsigned int explained_by; /* kinds of finding, as bits */
	const char *object;
} pressure_causes[] = {
	{ PRESSURE_MEMORY, 0.1, FINDING_MEMORY, KIND(MEMORY), "memory" },
	{ PRESSURE_IO, 0.4, FINDING_DISK, KIND(DISK) | KIND(FAULTS) | KIND(MEMORY), "the disk" },
	{ PRESSURE_CPU, 0.5, FINDING_RUNQUEUE,
	  KIND(RUNQUEUE) | KIND(QUOTA) | KIND(CPU) | KIND(KERNEL) | KIND(FAULTS), "a CPU" },
};

static bool is_explained(const struct weighing *weighing, const struct pressure_cause *cause)
{
	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
		if (cause->explained_by & 1U << kind && weighing_has(weighing, NULL, kind))
			return true;
	return false;
}

static void say_swapping(GString *text, const struct resource_table *resources)
{
	const uint64_t *paging = resources->machine.paging;
	double pages = (double)(paging[PAGING_SWAPPED_IN] + paging[PAGING_SWAPPED_OUT]) *
		       NSEC_PER_SEC / (double)resources->span;

	if (pages >= SWAPPING_MIN)
		g_string_append_printf(text, "; the machine swaps %.0f MB a second",
				       pages * (double)sysconf(_SC_PAGESIZE) / MEGABYTE);
}

static void weigh_pressure(struct weighing *weighing, const struct pressure_cause *cause)
{
	const struct evidence *evidence = weighing->evidence;
	double share = pressure_share(evidence->pressure, cause->pressure);
	/* On a small machine, ktop's own threads wait for each other while they load names. */
	double own = cause->pressure == PRESSURE_CPU ? evidence->own_cores : 0;
	GString *text;

	if (share - own < cause->least || is_explained(weighing, cause))
		return;
	text = g_string_new(NULL);
	g_string_printf(text, "some task waits for %s %.0f%% of the time", cause->object,
			100 * share);
	if (cause->pressure == PRESSURE_CPU)
		say_busiest(text, evidence, NULL);
	else if (cause->pressure == PRESSURE_MEMORY)
		say_swapping(text, evidence->resources);
	/* It tells less than a finding that has a process. */
	finding_add(weighing, cause->kind, NULL, text, share * LOAD_MIN / 2);
}

static void weigh_steal(struct weighing *weighing)
{
	const struct evidence *evidence = weighing->evidence;
	const struct resource_table *resources = evidence->resources;
	double share, cores = 0;
	GString *text;

	if (resources->steal < STEAL_MIN)
		return;
	share = resources->steal / (resources->steal + resources->busy);
	for (size_t i = 0; i < evidence->groups->len; i++)
		cores += group_cores(evidence, evidence->groups->pdata[i]);
	if (share < STEAL_SHARE_MIN || cores < LOAD_MIN)
		return;
	text = g_string_new(NULL);
	g_string_printf(text,
			"the hypervisor steals %.0f%% of the CPU time that this machine asks for",
			100 * share);
	finding_add(weighing, FINDING_STEAL, NULL, text, cores * share / MAX(1 - share, 0.1));
}

void weigh_machine(struct weighing *weighing)
{
	weigh_steal(weighing);
	for (size_t i = 0; weighing->evidence->pressure && i < G_N_ELEMENTS(pressure_causes); i++)
		weigh_pressure(weighing, &pressure_causes[i]);
}
