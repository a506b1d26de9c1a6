#include "live/collect/intake.h"

#include <linux/perf_event.h>

#include "live/collect/arrival.h"
#include "live/collect/stacker.h"
#include "live/cputime/cpu_time.h"
#include "live/wait/site.h"
#include "mmap_ring/arch.h"

#define PARKED_BYTES_MAX (32 << 20)

struct parked {
	GList link;
	struct arrival arrival;
	size_t bytes;
	struct record record;
	uint64_t payload[];
};

void intake_init(struct intake *intake, const struct settings *settings, struct tasks *tasks,
		 struct requests *requests)
{
	*intake = (struct intake){
		.recorded = settings->input,
		.tasks = tasks,
		.requests = requests,
		.kernel = kernel_watch_new(requests),
		.jit = jit_watch_new(requests, tasks),
	};
	if (settings->event.memory)
		tasks_follow_data(tasks);
	intake->stacker = stacker_new(&settings->stacks, intake->kernel);
	interner_init(&intake->interner);
	cgroups_init(&intake->cgroups, requests);
}

static void unpark(struct intake *intake, struct parked *parked)
{
	g_queue_unlink(&intake->parked, &parked->link);
	intake->parked_bytes -= parked->bytes;
	parked->arrival.draft->parked--;
	label_release(parked->arrival.label);
	address_space_unref(parked->arrival.space);
	address_space_unref(parked->arrival.data);
	survey_release(parked->arrival.survey);
	site_unref(parked->arrival.site);
	g_free(parked);
}

void intake_clear(struct intake *intake)
{
	while (intake->parked.head)
		unpark(intake, intake->parked.head->data);
	cpu_time_free(intake->cpu_time);
	cgroups_clear(&intake->cgroups);
	interner_clear(&intake->interner);
	stacker_free(intake->stacker);
	jit_watch_free(intake->jit);
	kernel_watch_free(intake->kernel);
}

static const void *keep(uint8_t **next, const void *data, size_t size)
{
	if (!data)
		return NULL;
	*next = mempcpy(*next, data, size);
	return *next - size;
}

static bool park(struct intake *intake, const struct arrival *arrival)
{
	const struct sample_record *original = &arrival->record->sample;
	size_t kernel = original->kernel_chain.count * sizeof(uint64_t);
	size_t user = original->user_chain.count * sizeof(uint64_t);
	uint64_t mask =
		original->frame_registers ? arch_frame_register_mask() : arch_register_mask();
	size_t registers = __builtin_popcountll(mask) * sizeof(uint64_t);
	size_t branches = original->branch_count * sizeof(struct perf_branch_entry);
	size_t bytes = sizeof(struct parked) + kernel + user + registers + branches +
		       original->raw_size + original->stack_size + sizeof(uint64_t);
	struct sample_record *sample;
	struct parked *parked;
	uint8_t *next;

	if (intake->parked_bytes + bytes > PARKED_BYTES_MAX)
		return false;
	parked = g_malloc(bytes);
	*parked = (struct parked){ { .data = parked }, *arrival, bytes, *arrival->record };
	sample = &parked->record.sample;
	next = (uint8_t *)parked->payload;
	sample->kernel_chain.addresses = keep(&next, sample->kernel_chain.addresses, kernel);
	sample->user_chain.addresses = keep(&next, sample->user_chain.addresses, user);
	sample->registers = keep(&next, sample->registers, registers);
	sample->branches = keep(&next, sample->branches, branches);
	sample->raw = keep(&next, sample->raw, sample->raw_size);
	next += -sample->raw_size % sizeof(uint64_t);
	sample->stack = keep(&next, sample->stack, sample->stack_size);

	parked->arrival.record = &parked->record;
	g_rc_box_acquire(arrival->label);
	if (arrival->space)
		address_space_ref(arrival->space);
	if (arrival->data)
		address_space_ref(arrival->data);
	if (arrival->survey)
		g_rc_box_acquire(arrival->survey);
	site_ref(arrival->site);
	arrival->draft->parked++;
	intake->parked_bytes += bytes;
	g_queue_push_tail_link(&intake->parked, &parked->link);
	return true;
}

void intake_request_survey(struct intake *intake, struct survey *survey)
{
	if (!survey || survey->state != SURVEY_WANTED)
		return;
	survey->state = SURVEY_REQUESTED;
	survey->requested_at = intake->now;
	requests_read(intake->requests, survey->pid);
}

static bool awaits_survey(struct intake *intake, struct survey *survey)
{
	if (!survey_is_open(survey) || intake->recorded)
		return false;
	intake_request_survey(intake, survey);
	return intake->now < survey->requested_at + PATIENCE;
}

static bool awaits_table(struct intake *intake, const struct arrival *arrival)
{
	struct module *module = arrival->awaited;

	if (!module || !unwind_is_pending(module))
		return false;
	if (intake->stacks_since)
		arrival_request_table(intake, arrival, module);
	return intake->now < module->requested_at + PATIENCE;
}

static bool awaits_cgroup(struct intake *intake, const struct record *record)
{
	return record->sample.cgroup && !cgroups_path(&intake->cgroups, record);
}

/* The old program's registers lead nowhere in the new one's space, which has no user side yet. */
static bool is_inside_exec(const struct arrival *arrival, const struct stack *stack,
			   enum unwind_end end)
{
	return end == UNWIND_NO_MAPPING && !arrival->survey &&
	       stack->frames[stack->depth - 1].module->kind == MODULE_KERNEL;
}

/* Returns false if the wait's sample had better be parked, and may. */
static bool find_callers(struct intake *intake, struct arrival *arrival, bool may_wait)
{
	struct stack *callers;
	enum unwind_end end;

	do {
		callers = stacker_callers(intake->stacker, &arrival->record->sample, arrival->space,
					  &end);
		arrival_request_modules(intake, arrival, callers);
		if (end != UNWIND_TABLE_PENDING)
			break;
		arrival->awaited = callers->frames[callers->depth - 1].module;
		if (awaits_table(intake, arrival) && may_wait)
			return false;
	} while (!unwind_is_pending(arrival->awaited));
	arrival->callers = callers;
	return arrival_settle_jit_frames(intake, arrival, callers, may_wait);
}

/* Returns false, having counted nothing, if the sample had better wait and `may_wait` is set. */
static bool take(struct intake *intake, struct arrival *arrival, bool may_wait)
{
	struct stack *stack;
	enum unwind_end end;

	if (may_wait && (awaits_survey(intake, arrival->survey) || awaits_table(intake, arrival) ||
			 awaits_cgroup(intake, arrival->record)))
		return false;
	if (arrival->record->kind == RECORD_SWITCH) {
		arrival_log_switch(intake, arrival);
		return true;
	}
	if (arrival->site && arrival->site->blank) {
		site_resolve(arrival->site, &(struct occasion){ .intake = intake });
		return true;
	}
	if (arrival->site && !find_callers(intake, arrival, may_wait))
		return false;
	for (;;) {
		stack = stacker_run(intake->stacker, arrival->record, arrival->space,
				    arrival->draft->flat, &end);
		arrival_request_modules(intake, arrival, stack);
		if (end != UNWIND_TABLE_PENDING)
			break;
		arrival->awaited = stack->frames[stack->depth - 1].module;
		if (awaits_table(intake, arrival) && may_wait)
			return false;
		if (unwind_is_pending(arrival->awaited))
			break;
	}
	if (is_inside_exec(arrival, stack, end))
		end = UNWIND_COMPLETE;
	if (!arrival_settle_jit_frames(intake, arrival, stack, may_wait))
		return false;
	arrival_count(intake, arrival, stack, end);
	return true;
}

/* Some changes leave no record: an mremap, or what a thread does that is not being followed. */
static bool is_unaccounted(const struct thread *thread, const struct record *record)
{
	const struct process *process = thread->process;
	struct mapping mapping;

	if (survey_is_open(process->survey) || record->time < process->doubted_at + PATIENCE)
		return false;
	return !label_comm(thread->label) ||
	       (process->survey && process->survey->state == SURVEY_FAILED) ||
	       (record->sample.mode == SAMPLE_USER &&
		!address_space_find(process->space, record->sample.ip, &mapping));
}

/* An mremap again. A young process would be gone before /proc is read, and lose what is known. */
static bool is_data_unaccounted(const struct process *process, const struct record *record)
{
	uint64_t address = record->sample.address;

	return process->data && address && !address_is_kernel(address) &&
	       !survey_is_open(process->survey) &&
	       record->time >= MAX(process->doubted_at, process->lifetime->start_time) + PATIENCE &&
	       !regions_find(process->data, address);
}

/* An mremap into a place that is taken to be mapped shows only in /proc, unless it is traced. */
static void check_data(struct intake *intake, struct process *process, uint64_t time)
{
	if (intake->tasks->traces_mremap || !process->data || survey_is_open(process->survey) ||
	    time < process->data_checked_at + PATIENCE)
		return;
	process->data_checked_at = time;
	requests_read(intake->requests, process->pid);
}

void intake_site(struct intake *intake, const struct record *record, struct open_slice *draft,
		 struct wait_site *site)
{
	struct thread *thread = tasks_thread(intake->tasks, record->pid, record->tid, record->time);
	struct arrival arrival = {
		.record = record, .label = thread->label, .draft = draft, .site = site
	};

	if (intake->cpu_time && record->kind == RECORD_SAMPLE)
		cpu_time_add_sample(intake->cpu_time, record, thread->label, draft->slice);
	if (thread->process) {
		if (!intake->recorded && is_unaccounted(thread, record))
			tasks_doubt(intake->tasks, thread->process, record->time);
		if (!intake->recorded && is_data_unaccounted(thread->process, record))
			tasks_doubt_data(intake->tasks, thread->process, record->time);
		if (!intake->recorded)
			check_data(intake, thread->process, record->time);
		arrival.data = thread->process->data;
		arrival.program = thread->process->program;
		arrival.parent_pid = thread->process->parent_pid;
		arrival.space = thread->process->space;
		arrival.survey = thread->process->survey;
	}
	if (!take(intake, &arrival, true) && !park(intake, &arrival))
		take(intake, &arrival, false);
}

void intake_sample(struct intake *intake, const struct record *record, struct open_slice *draft)
{
	intake_site(intake, record, draft, NULL);
}

/* It may have to wait for its task's name, so it goes the way of a sample without a payload. */
void intake_switch(struct intake *intake, const struct record *record, struct open_slice *draft)
{
	struct record bare = *record;

	bare.sample = (struct sample_record){ .mode = SAMPLE_KERNEL };
	bare.switched = record->switched;
	intake_sample(intake, &bare, draft);
}

void intake_retry(struct intake *intake, const struct open_slice *overdue)
{
	for (GList *link = intake->parked.head, *next; link; link = next) {
		struct parked *parked = link->data;

		next = link->next;
		if (take(intake, &parked->arrival, parked->arrival.draft != overdue))
			unpark(intake, parked);
	}
}
