#include "live/query/answers/roster.h"

#include "live/query/grouping.h"
#include "symbols/names/naming.h"

/* A member while it is being counted. Its key is a row without the function. */
struct candidate {
	struct row key;
	struct member member;
	uint32_t index;
	uint32_t hottest_site;
	bool sampled;
	bool accounted;
};

struct roll_call {
	struct grouping grouping; /* its groups are the candidates, and its sites the functions */
	struct query query;
	struct roster *roster;
	enum roster_level level;
	bool shows_part_of_time; /* of a task's, so the runtime in its account will not do */
	GPtrArray *candidates;
	GHashTable *by_key;
	GHashTable *sampled;	    /* by pid: a task of it, in the range that is being added */
	struct index_map processes; /* both by candidate and id */
	struct index_map threads;
	struct index_map residents; /* likewise: the last that was added for a process, in KiB */
};

static void set_name(struct row *row, enum sort_key key, const char *name)
{
	const char *old = row->values[key];

	row->values[key] = name ? g_ref_string_new_intern(name) : NULL;
	if (old)
		g_ref_string_release((char *)old);
}

static void set_number(struct row *row, enum sort_key key, int32_t number)
{
	g_autoptr(GRefString) text = row_number(number);

	set_name(row, key, text);
}

static struct row key_of(enum roster_level level, const struct task *task)
{
	struct row key = {};

	if (level == ROSTER_CGROUPS)
		set_name(&key, SORT_CGROUP, task->cgroup ?: NAME_UNKNOWN);
	else if (task_was_short_lived(task))
		set_name(&key, SORT_COMM, task_process_comm(task));
	else if (level == ROSTER_THREADS)
		set_number(&key, SORT_TID, task->tid);
	else
		set_number(&key, SORT_PID, task->pid);
	set_name(&key, SORT_HOST, task->host);
	return key;
}

static struct candidate *find_candidate(struct roll_call *call, const struct task *task)
{
	struct row key = key_of(call->level, task);
	struct candidate *candidate = g_hash_table_lookup(call->by_key, &key);

	if (candidate) {
		row_release_values(&key);
		return candidate;
	}
	candidate = g_new0(struct candidate, 1);
	*candidate = (struct candidate){ key, .index = call->candidates->len };
	candidate->member.short_lived = key.values[SORT_COMM];
	g_ptr_array_add(call->candidates, candidate);
	g_hash_table_add(call->by_key, candidate);
	return candidate;
}

static bool is_new(struct index_map *seen, const struct candidate *candidate, int32_t id)
{
	uint32_t *mark = index_map_at(seen, (uint64_t)candidate->index << 32 | (uint32_t)id);
	bool fresh = *mark == INDEX_NONE;

	*mark = 0;
	return fresh;
}

/* Tasks come oldest first, so a member ends up under its latest name. */
static uint32_t enrol(struct roll_call *call, const struct task *task)
{
	struct candidate *candidate = find_candidate(call, task);
	struct member *member = &candidate->member;
	bool by_thread = call->level == ROSTER_THREADS && !member->short_lived;

	member->processes += is_new(&call->processes, candidate, task->pid);
	member->threads += is_new(&call->threads, candidate, task->tid);
	set_name(&member->row, SORT_HOST, task->host);
	if (call->level == ROSTER_CGROUPS) {
		set_name(&member->row, SORT_CGROUP, candidate->key.values[SORT_CGROUP]);
		return candidate->index;
	}
	set_name(&member->row, SORT_COMM, by_thread ? task->comm : task_process_comm(task));
	if (member->processes == 1)
		set_number(&member->row, SORT_PID, task->pid);
	else
		set_name(&member->row, SORT_PID, NULL);
	if (by_thread)
		set_number(&member->row, SORT_TID, task->tid);
	return candidate->index;
}

static void add_entry(struct scan *scan, const struct entry *entry)
{
	struct roll_call *call = (struct roll_call *)scan;
	uint32_t site = grouping_site(&call->grouping, legend_place(scan->legend, entry->stack));
	struct group_cell *cell;
	uint32_t *group;

	if (site == ROW_NONE)
		return;
	group = index_map_at(&scan->memo, entry->task);
	if (*group == INDEX_NONE) {
		const struct task *task = &scan->legend->epoch->tasks[entry->task];

		*group = enrol(call, task);
		g_hash_table_insert(call->sampled, GINT_TO_POINTER(task->pid), (void *)task);
	}
	site = grouping_row(&call->grouping, *group, site);
	cell = grouping_cell(&call->grouping, site);
	cell->samples += entry->samples;
	cell->self += entry->weight;
	cell->cpu_time += entry->cpu_time;
}

static void add_account(struct roll_call *call, uint32_t index, const struct account_line *line)
{
	struct candidate *candidate = call->candidates->pdata[index];
	struct account *sum = &candidate->member.account;
	uint32_t *resident;

	/* A sum with a part missing would be too low. */
	if (!candidate->accounted)
		sum->known = ~COUNTER_BIT(RESIDENT);
	candidate->accounted = true;
	sum->runtime += line->account.runtime;
	sum->known &= line->account.known | COUNTER_BIT(RESIDENT);
	for (size_t i = 0; i < COUNTER_RESIDENT; i++)
		sum->values[i] += line->account.values[i];
	if (!(line->account.known & COUNTER_BIT(RESIDENT)) || task_was_short_lived(&line->task))
		return;
	resident = index_map_at(&call->residents, (uint64_t)index << 32 | (uint32_t)line->task.pid);
	if (*resident != INDEX_NONE)
		sum->values[COUNTER_RESIDENT] -= (uint64_t)*resident << 10;
	*resident = MIN(line->account.values[COUNTER_RESIDENT] >> 10, INDEX_NONE - 1);
	sum->values[COUNTER_RESIDENT] += (uint64_t)*resident << 10;
	sum->known |= COUNTER_BIT(RESIDENT);
}

/* Accounts know of neither code nor CPUs, so then only samples tell which tasks are meant. */
static bool needs_samples(const struct query *query, const struct settings *settings)
{
	return query->filter.dsos || query->filter.symbols || query->zoom[SORT_DSO] ||
	       query->zoom[SORT_CPU] || (settings->target.cpus && settings->target.cpus->len);
}

static bool is_enrolled(const struct roll_call *call, const struct task *task)
{
	struct row key = key_of(call->level, task);
	bool enrolled = g_hash_table_contains(call->by_key, &key);

	row_release_values(&key);
	return enrolled;
}

/* Enrolling is dear. Lines share the string of their comm only if they agree in the whole task. */
static uint32_t candidate_of(struct roll_call *call, struct index_map *memo,
			     const struct task *task, bool picky)
{
	uint32_t *index = index_map_at(memo, (uintptr_t)task->comm);
	const struct task *sampled;
	struct task judged = *task;

	if (*index != INDEX_NONE)
		return *index;
	/* The two threads hear of an exit at different times, and the row must not split. */
	sampled = g_hash_table_lookup(call->sampled, GINT_TO_POINTER(task->pid));
	if (sampled && !strcmp(task_process_comm(sampled), task_process_comm(task)))
		judged.life = sampled->life;
	if (scan_task_passes(&call->grouping.scan, task) && (!picky || is_enrolled(call, &judged)))
		*index = enrol(call, &judged);
	return *index;
}

static void add_accounts(struct roll_call *call, const struct history *history)
{
	bool picky = needs_samples(&call->query, history->settings);
	struct index_map memo = {};

	call->shows_part_of_time = picky || call->query.filter.hide_kernel ||
				   call->query.filter.hide_user ||
				   !call->grouping.scan.parts.sees_all_time;
	call->roster->gaps |= history->account_gaps;
	for (GList *link = history_seek(history, call->query.from); link; link = link->next) {
		const struct slice *slice = link->data;
		const struct account_page *page = slice->accounts;

		if (slice->end > call->query.to)
			break;
		if (!page)
			continue;
		call->roster->accounted += page->span;
		call->roster->gaps |= page->gaps;
		for (size_t i = 0; i < page->lines->len; i++) {
			const struct account_line *line =
				&g_array_index(page->lines, struct account_line, i);
			uint32_t index = candidate_of(call, &memo, &line->task, picky);

			if (index != INDEX_NONE)
				add_account(call, index, line);
		}
	}
	index_map_clear(&memo);
}

/* Samples miss a task that runs for less than a period, but it has at least its account's time. */
static void take_runtimes(struct roll_call *call)
{
	/* Accounts that come late have the time of earlier slices. */
	if (call->shows_part_of_time || (call->roster->gaps & 1U << ACCOUNT_BEHIND))
		return;
	for (size_t i = 0; i < call->candidates->len; i++) {
		struct candidate *candidate = call->candidates->pdata[i];
		struct member *member = &candidate->member;

		if (candidate->accounted && (member->short_lived || !candidate->sampled))
			member->row.cpu_time = MAX(member->row.cpu_time, member->account.runtime);
	}
}

static void add_up(struct roll_call *call)
{
	for (uint32_t i = 0; i < call->grouping.cells->len; i++) {
		const struct group_cell *cell = grouping_cell(&call->grouping, i);
		struct candidate *candidate = call->candidates->pdata[cell->group];
		struct member *member = &candidate->member;

		candidate->sampled = true;
		member->row.samples += cell->samples;
		member->row.cpu_time += cell->cpu_time;
		member->row.children = member->row.self += cell->self;
		if (cell->self >= member->hottest) {
			member->hottest = cell->self;
			candidate->hottest_site = cell->site;
		}
	}
}

static struct member admit(const struct roll_call *call, struct candidate *candidate)
{
	const unsigned int no_delays = 1U << ACCOUNT_DELAYS_OFF | 1U << ACCOUNT_NOT_BUILT;
	struct member member = candidate->member;

	if (candidate->sampled) {
		const struct row *site = call->grouping.sites.list->pdata[candidate->hottest_site];

		set_name(&member.row, SORT_DSO, site->values[SORT_DSO]);
		set_name(&member.row, SORT_SYMBOL, site->values[SORT_SYMBOL]);
		member.row.kind = site->kind;
	}
	if (candidate->accounted && !(member.account.known & COUNTERS_DELAYS) &&
	    !(call->roster->gaps & no_delays))
		call->roster->gaps |= 1U << ACCOUNT_DELAYS_LATE;
	row_release_values(&candidate->key);
	return member;
}

static uint64_t waited(const struct member *member)
{
	uint64_t sum = 0;

	for (size_t i = 0; i <= COUNTER_RECLAIM_WAIT; i++)
		sum += member->account.values[i];
	return sum;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct member *one = &(*(const struct candidate *const *)left)->member;
	const struct member *other = &(*(const struct candidate *const *)right)->member;
	bool tied = one->row.self == other->row.self;
	uint64_t a = tied ? waited(one) : one->row.self, b = tied ? waited(other) : other->row.self;

	return (a < b) - (a > b);
}

struct roll_call *roll_call_new(const struct query *query, enum roster_level level)
{
	struct roll_call *call = g_new(struct roll_call, 1);

	*call = (struct roll_call){
		.query = *query,
		.roster = g_new0(struct roster, 1),
		.level = level,
		.candidates = g_ptr_array_new_with_free_func(g_free),
		.sampled = g_hash_table_new(NULL, NULL),
		.by_key = g_hash_table_new(row_hash, row_equal),
	};
	call->query.sort = (struct sort_order){ { SORT_DSO, SORT_SYMBOL }, .count = 2 };
	grouping_init(&call->grouping, &call->query, &call->roster->totals);
	call->grouping.scan.visit = add_entry;
	return call;
}

void roll_call_add(struct roll_call *call, struct history *history, uint64_t from, uint64_t to)
{
	call->query.from = from;
	call->query.to = to;
	grouping_run(&call->grouping, history);
	add_accounts(call, history);
	g_hash_table_remove_all(call->sampled);
}

struct roster *roll_call_finish(struct roll_call *call)
{
	struct roster *roster = call->roster;

	add_up(call);
	take_runtimes(call);
	g_ptr_array_sort(call->candidates, compare_candidates);
	roster->count = call->candidates->len;
	roster->members = g_new(struct member, roster->count);
	for (size_t i = 0; i < roster->count; i++)
		roster->members[i] = admit(call, call->candidates->pdata[i]);
	index_map_clear(&call->residents);
	index_map_clear(&call->threads);
	index_map_clear(&call->processes);
	grouping_clear(&call->grouping);
	g_hash_table_unref(call->sampled);
	g_hash_table_unref(call->by_key);
	g_ptr_array_unref(call->candidates);
	g_free(call);
	return roster;
}

struct roster *query_roster(struct history *history, const struct query *query,
			    enum roster_level level)
{
	struct roll_call *call = roll_call_new(query, level);

	roll_call_add(call, history, query->from, query->to);
	return roll_call_finish(call);
}

void roster_free(struct roster *roster)
{
	if (!roster)
		return;
	for (size_t i = 0; i < roster->count; i++)
		row_release_values(&roster->members[i].row);
	g_free(roster->members);
	g_free(roster);
}
