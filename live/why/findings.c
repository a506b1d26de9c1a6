#include "live/why/findings.h"

#include "live/why/causes.h"

/* The list is for someone on call, and the rest is in the views. */
#define FINDINGS_MAX 8

#define LIST_CAUSE(name) name,

static void (*const group_causes[])(struct weighing *weighing, const struct group *group) = {
	FOR_EACH_GROUP_CAUSE(LIST_CAUSE)
};

const char *finding_kind_name(enum finding_kind kind)
{
	static const char *const names[FINDING_KIND_COUNT] = {
		[FINDING_CPU] = "cpu",		 [FINDING_KERNEL] = "kernel",
		[FINDING_RUNQUEUE] = "runqueue", [FINDING_QUOTA] = "quota",
		[FINDING_STEAL] = "steal",	 [FINDING_LOCK] = "lock",
		[FINDING_DISK] = "disk",	 [FINDING_NETWORK] = "network",
		[FINDING_FAULTS] = "faults",	 [FINDING_MEMORY] = "memory",
	};

	return names[kind];
}

static char *acquire_name(char *name)
{
	return name ? g_ref_string_acquire(name) : NULL;
}

static unsigned int kinds_of(const struct weighing *weighing, const struct group *group)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(weighing->by_group, group));
}

void weighing_note(struct weighing *weighing, const struct group *group, enum finding_kind kind)
{
	g_hash_table_insert(weighing->by_group, (void *)group,
			    GUINT_TO_POINTER(kinds_of(weighing, group) | 1U << kind));
}

bool weighing_has(const struct weighing *weighing, const struct group *group,
		  enum finding_kind kind)
{
	return kinds_of(weighing, group) & 1U << kind;
}

GString *finding_begin(const struct extent *extent)
{
	GString *text = g_string_new(NULL);

	extent_say_who(text, extent);
	return text;
}

struct finding *finding_add(struct weighing *weighing, enum finding_kind kind,
			    const struct extent *extent, GString *text, double weight)
{
	struct finding finding = { kind, g_string_free(text, false), .weight = weight };

	if (extent) {
		finding.pid = MAX(extent->pid, 0);
		finding.processes = extent->processes;
		finding.comm = acquire_name(extent->group->comm);
		finding.cgroup = acquire_name(extent->group->cgroup);
		finding.symbol = acquire_name(extent->place.function);
		finding.in_waits =
			extent->place.function && !(1U << extent->place.activity & DOING_ON_CPU);
		weighing_note(weighing, extent->group, kind);
	}
	weighing_note(weighing, NULL, kind);
	g_array_append_val(weighing->findings, finding);
	return &g_array_index(weighing->findings, struct finding, weighing->findings->len - 1);
}

static void finding_clear(void *data)
{
	struct finding *finding = data;

	g_free(finding->text);
	g_clear_pointer(&finding->comm, g_ref_string_release);
	g_clear_pointer(&finding->cgroup, g_ref_string_release);
	g_clear_pointer(&finding->symbol, g_ref_string_release);
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *one = left, *other = right;

	if (one->unsure != other->unsure)
		return one->unsure - other->unsure;
	return (one->weight < other->weight) - (one->weight > other->weight);
}

static void weigh_all(struct weighing *weighing)
{
	const GPtrArray *groups = weighing->evidence->groups;

	weigh_quotas(weighing);
	for (size_t cause = 0; cause < G_N_ELEMENTS(group_causes); cause++)
		for (size_t i = 0; i < groups->len; i++)
			group_causes[cause](weighing, groups->pdata[i]);
	weigh_memory_limits(weighing);
	weigh_machine(weighing);
}

/* Takes over the array. */
static void keep_worst(struct findings *findings, GArray *all)
{
	g_array_set_clear_func(all, finding_clear);
	g_array_sort(all, compare_findings);
	findings->count = MIN(all->len, FINDINGS_MAX);
	g_array_set_size(all, findings->count);
	findings->list = (struct finding *)g_array_free(all, false);
}

struct findings *findings_weigh(const struct evidence *evidence)
{
	struct findings *findings = g_new0(struct findings, 1);
	struct weighing weighing = {
		evidence,
		g_array_new(false, false, sizeof(struct finding)),
		g_hash_table_new(NULL, NULL),
	};

	if (evidence->span >= FINDINGS_SPAN_MIN)
		weigh_all(&weighing);
	g_hash_table_unref(weighing.by_group);
	keep_worst(findings, weighing.findings);
	findings->span = evidence->span;
	findings->has_tasks = evidence->groups->len;
	findings->has_waits = evidence->has_waits;
	for (size_t i = 0; i < evidence->groups->len; i++)
		findings->cores += group_cores(evidence, evidence->groups->pdata[i]);
	return findings;
}

struct findings *findings_query(struct history *history, const struct event_info *events,
				const struct query *query, enum findings_depth depth)
{
	struct evidence *evidence = evidence_gather(history, events, query, depth);
	struct findings *findings = findings_weigh(evidence);

	evidence_free(evidence);
	return findings;
}

/* Memory grows whatever else holds a process up, and the other kinds explain the same time. */
static bool is_told(const struct findings *findings, const struct finding *finding)
{
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *told = &findings->list[i];

		if (told->comm == finding->comm && told->cgroup == finding->cgroup &&
		    (told->kind == FINDING_MEMORY) == (finding->kind == FINDING_MEMORY))
			return true;
	}
	return false;
}

void findings_merge(struct findings *findings, struct findings *part)
{
	GArray *all = g_array_new(false, false, sizeof(struct finding));

	g_array_append_vals(all, part->list, part->count);
	for (size_t i = 0; i < findings->count; i++) {
		if (is_told(part, &findings->list[i]))
			finding_clear(&findings->list[i]);
		else
			g_array_append_val(all, findings->list[i]);
	}
	findings->has_tasks |= part->has_tasks;
	findings->has_waits |= part->has_waits;
	g_free(findings->list);
	keep_worst(findings, all);
	g_free(part->list);
	g_free(part);
}

void findings_free(struct findings *findings)
{
	if (!findings)
		return;
	for (size_t i = 0; i < findings->count; i++)
		finding_clear(&findings->list[i]);
	g_free(findings->list);
	g_free(findings);
}
