#include "live/collect/intake.h"

#include <linux/perf_event.h>

#include "live/collect/stacker.h"
#include "live/topic/topics.h"
#include "live/wait/site.h"
#include "mmap_ring/arch.h"
#include "symbols/image.h"
#include "symbols/naming.h"

#define PARKED_BYTES_MAX (32 << 20)

/* After this, samples stop waiting for an answer; and a failed one may be asked for again. */
#define PATIENCE NSEC_PER_SEC

/* A sample with what was known of its thread when it was taken. */
struct arrival {
	const struct record *record;
	struct label *label;
	struct space *space; /* NULL for a task without user memory */
	struct space *data;
	struct survey *survey;
	int32_t parent_pid;
	uint64_t program;
	struct slice_draft *draft;
	struct module *awaited;
	struct site *site; /* NULL unless it is a wait's */
};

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
	space_unref(parked->arrival.space);
	space_unref(parked->arrival.data);
	survey_release(parked->arrival.survey);
	site_unref(parked->arrival.site);
	g_free(parked);
}

void intake_clear(struct intake *intake)
{
	while (intake->parked.head)
		unpark(intake, intake->parked.head->data);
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
	size_t registers = __builtin_popcountll(arch_register_mask()) * sizeof(uint64_t);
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
		space_ref(arrival->space);
	if (arrival->data)
		space_ref(arrival->data);
	if (arrival->survey)
		g_rc_box_acquire(arrival->survey);
	site_ref(arrival->site);
	arrival->draft->parked++;
	intake->parked_bytes += bytes;
	g_queue_push_tail_link(&intake->parked, &parked->link);
	return true;
}

static struct sighting sighting_of(const struct intake *intake, const struct arrival *arrival,
				   const struct module *module)
{
	const struct mapping *mapping = space_find_module(arrival->space, module);
	struct sighting sighting = { .tasks = { arrival->record->tid, arrival->record->pid } };

	if (mapping) {
		sighting.start = mapping->start;
		sighting.end = mapping->end;
	}
	if (intake->recorded)
		return (struct sighting){};
	sighting.tasks[2] = arrival->parent_pid;
	for (size_t i = 3; i < SIGHTING_TASKS; i++) {
		const struct process *child =
			tasks_find_process(intake->tasks, sighting.tasks[i - 1]);

		sighting.tasks[i] = child ? child->parent_pid : 0;
	}
	return sighting;
}

static void request_module(struct intake *intake, const struct arrival *arrival,
			   struct module *module)
{
	enum module_state state = module->state;
	struct sighting sighting;

	/* A file that one process took with it may still be reached through another. */
	if (state == MODULE_LOADING || state == MODULE_LOADED ||
	    (state == MODULE_UNREADABLE &&
	     (intake->recorded || module->requested_for == arrival->record->pid ||
	      intake->now < module->requested_at + PATIENCE / 10)))
		return;
	module->requested_at = intake->now;
	module->requested_for = arrival->record->pid;
	sighting = sighting_of(intake, arrival, module);
	requests_load(intake->requests, module, &sighting);
}

static void request_modules(struct intake *intake, const struct arrival *arrival,
			    const struct stack *stack)
{
	for (uint32_t i = 0; i < stack->depth; i++)
		if (stack->frames[i].module->state != MODULE_LOADED &&
		    stack->frames[i].module->kind != MODULE_KERNEL)
			request_module(intake, arrival, stack->frames[i].module);
}

static void request_table(struct intake *intake, const struct arrival *arrival,
			  struct module *module)
{
	const struct image *image = module->image;
	struct sighting sighting;

	if (!image || image->claimed & IMAGE_UNWIND_TABLE)
		return;
	if (module->requested_at >= intake->stacks_since &&
	    (module->requested_for == arrival->record->pid ||
	     intake->now < module->requested_at + PATIENCE))
		return;
	module->requested_at = intake->now;
	module->requested_for = arrival->record->pid;
	sighting = sighting_of(intake, arrival, module);
	requests_load_table(intake->requests, module, &sighting);
}

static bool awaits_survey(struct intake *intake, struct survey *survey)
{
	if (!survey_is_open(survey) || intake->recorded)
		return false;
	if (survey->state == SURVEY_WANTED) {
		survey->state = SURVEY_REQUESTED;
		survey->requested_at = intake->now;
		requests_read(intake->requests, survey->pid);
	}
	return intake->now < survey->requested_at + PATIENCE;
}

static bool awaits_table(struct intake *intake, const struct arrival *arrival)
{
	struct module *module = arrival->awaited;

	if (!module || !unwind_is_pending(module))
		return false;
	if (intake->stacks_since)
		request_table(intake, arrival, module);
	return intake->now < module->requested_at + PATIENCE;
}

static bool awaits_cgroup(struct intake *intake, const struct record *record)
{
	return record->sample.cgroup && !cgroups_path(&intake->cgroups, record);
}

static uint32_t intern_task(struct interner *interner, struct label *label)
{
	const char *comm = label_comm(label);
	const struct life *life = label->life;
	unsigned int renames = life ? life->renames : 0;

	if (label->epoch_serial != interner->serial || label->interned_comm != comm ||
	    label->interned_renames != renames) {
		struct task task = { label->pid, label->tid, (char *)(comm ?: NAME_UNKNOWN),
				     .life = label->life };

		if (renames && label->tid != label->pid && strcmp(life->comm, task.comm))
			task.process_comm = label->life->comm;
		label->epoch_serial = interner->serial;
		label->interned_comm = comm;
		label->interned_renames = renames;
		label->task = interner_add_task(interner, &task);
	}
	return label->task;
}

uint32_t intake_intern_task(struct intake *intake, struct label *label, uint64_t cgroup,
			    uint64_t time)
{
	uint32_t task = intern_task(&intake->interner, label);
	const char *path;

	if (!cgroup)
		return task;
	path = cgroups_path(&intake->cgroups,
			    &(struct record){ .time = time, .sample.cgroup = cgroup });
	return path ? interner_place_task(&intake->interner, task, cgroup, path) : task;
}

static bool settle_jit_frames(struct intake *intake, const struct arrival *arrival,
			      struct stack *stack, bool may_wait)
{
	const struct jit_sample sample = {
		arrival->record->pid, arrival->record->tid, arrival->program, arrival->record->time,
		arrival->space,	      intake->now,	    may_wait,
	};

	for (uint32_t i = 0; i < stack->depth && !intake->recorded; i++)
		if (jit_watch_may_know(stack->frames[i].module))
			return jit_watch_settle(intake->jit, &sample, stack);
	return true;
}

struct frame occasion_frame(const struct occasion *occasion, uint64_t address, bool kernel)
{
	struct frame frame = stacker_frame(occasion->intake->stacker, occasion->space, address,
					   kernel, occasion->record->time);
	struct stack alone = { &frame, 1, 1 };

	request_modules(occasion->intake, occasion->arrival, &alone);
	settle_jit_frames(occasion->intake, occasion->arrival, &alone, false);
	return frame;
}

static void log_sample(const struct occasion *occasion, const struct entry *entry)
{
	const struct sample_record *sample = &occasion->record->sample;
	const struct perf_branch_entry *branch = occasion->branch;
	const struct incident incident = {
		.time = occasion->record->time,
		.address = branch ? branch->from : sample->ip,
		.target = branch ? branch->to : sample->address,
		.stack = entry->stack,
		.task = entry->task,
		.cpu = entry->cpu,
		.detail = entry->detail,
		.end = entry->end,
		.kind = branch ? INCIDENT_BRANCH : INCIDENT_SAMPLE,
	};

	slice_draft_log(occasion->arrival->draft, occasion->intake->interner.epoch, incident);
}

static void log_switch(struct intake *intake, const struct arrival *arrival)
{
	const struct switch_record *switched = &arrival->record->switched;
	struct incident incident = {
		.time = arrival->record->time,
		.other_pid = switched->other_pid,
		.other_tid = switched->other_tid,
		.cpu = arrival->record->cpu,
		.kind = INCIDENT_SWITCH_IN,
	};

	if (switched->out)
		incident.kind = switched->preempted ? INCIDENT_PREEMPTED : INCIDENT_SWITCH_OUT;
	interner_make_room(&intake->interner, &(struct stack){});
	incident.task = intern_task(&intake->interner, arrival->label);
	slice_draft_log(arrival->draft, intake->interner.epoch, incident);
}

void occasion_count(const struct occasion *occasion, struct detail *detail,
		    const struct stack *stack, uint64_t weight)
{
	const struct record *record = occasion->record;
	struct slice_draft *draft = occasion->arrival->draft;
	struct interner *interner = &occasion->intake->interner;
	struct event_counts *counts = slice_counts(draft->slice, record->event);
	struct entry entry = {
		.weight = weight,
		.samples = 1,
		.cpu = record->cpu,
		.end = occasion->end,
		.ticks = record->sample.ticks,
	};

	interner_make_room(interner, stack);
	entry.stack = interner_add_stack(interner, stack);
	entry.task = intake_intern_task(occasion->intake, occasion->arrival->label,
					record->sample.cgroup, record->time);
	if (detail) {
		detail->event = record->event;
		entry.detail = interner_add_detail(interner, detail);
	} else if (record->event) {
		entry.detail =
			interner_add_detail(interner, &(struct detail){ .event = record->event });
	}
	counts->samples++;
	if (record->pid || record->sample.mode != SAMPLE_KERNEL)
		counts->task_ticks += entry.ticks;
	slice_draft_add(draft, interner->epoch, &entry);
	if (draft->slice->log)
		log_sample(occasion, &entry);
}

static void count(struct intake *intake, const struct arrival *arrival, const struct stack *stack,
		  enum unwind_end end)
{
	const struct occasion occasion = {
		arrival->record, arrival->space, stack, intake, arrival, end, NULL, arrival->data
	};

	intake->user_stacks += !arrival->draft->flat &&
			       stack->frames[stack->depth - 1].module->kind != MODULE_KERNEL;
	intake->cut_by_dump += end == UNWIND_DUMP_FULL;
	if (arrival->site)
		site_resolve(arrival->site, &occasion);
	else
		topics_take(intake->topics, &occasion);
}

/* The old program's registers lead nowhere in the new one's space, which has no user side yet. */
static bool is_inside_exec(const struct arrival *arrival, const struct stack *stack,
			   enum unwind_end end)
{
	return end == UNWIND_NO_MAPPING && !arrival->survey &&
	       stack->frames[stack->depth - 1].module->kind == MODULE_KERNEL;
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
		log_switch(intake, arrival);
		return true;
	}
	if (arrival->site && arrival->site->blank) {
		site_resolve(arrival->site, &(struct occasion){ .intake = intake });
		return true;
	}
	for (;;) {
		stack = stacker_run(intake->stacker, arrival->record, arrival->space,
				    arrival->draft->flat, &end);
		request_modules(intake, arrival, stack);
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
	if (!settle_jit_frames(intake, arrival, stack, may_wait))
		return false;
	count(intake, arrival, stack, end);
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
		!space_find(process->space, record->sample.ip, &mapping));
}

/* An mremap again. A young process would be gone before /proc is read, and lose what is known. */
static bool is_data_unaccounted(const struct process *process, const struct record *record)
{
	uint64_t address = record->sample.address;

	return process->data && address && !address_is_kernel(address) &&
	       !survey_is_open(process->survey) &&
	       record->time >= MAX(process->doubted_at, process->life->born) + PATIENCE &&
	       !regions_find(process->data, address);
}

void intake_site(struct intake *intake, const struct record *record, struct slice_draft *draft,
		 struct site *site)
{
	struct thread *thread = tasks_thread(intake->tasks, record->pid, record->tid, record->time);
	struct arrival arrival = {
		.record = record, .label = thread->label, .draft = draft, .site = site
	};

	if (thread->process) {
		if (!intake->recorded && is_unaccounted(thread, record))
			tasks_doubt(intake->tasks, thread->process, record->time);
		if (!intake->recorded && is_data_unaccounted(thread->process, record))
			tasks_doubt_data(intake->tasks, thread->process, record->time);
		arrival.data = thread->process->data;
		arrival.program = thread->process->program;
		arrival.parent_pid = thread->process->parent_pid;
		arrival.space = thread->process->space;
		arrival.survey = thread->process->survey;
	}
	if (!take(intake, &arrival, true) && !park(intake, &arrival))
		take(intake, &arrival, false);
}

void intake_sample(struct intake *intake, const struct record *record, struct slice_draft *draft)
{
	intake_site(intake, record, draft, NULL);
}

/* It may have to wait for its task's name, so it goes the way of a sample without a payload. */
void intake_switch(struct intake *intake, const struct record *record, struct slice_draft *draft)
{
	struct record bare = *record;

	bare.sample = (struct sample_record){ .mode = SAMPLE_KERNEL };
	bare.switched = record->switched;
	intake_sample(intake, &bare, draft);
}

void intake_retry(struct intake *intake, const struct slice_draft *overdue)
{
	for (GList *link = intake->parked.head, *next; link; link = next) {
		struct parked *parked = link->data;

		next = link->next;
		if (take(intake, &parked->arrival, parked->arrival.draft != overdue))
			unpark(intake, parked);
	}
}
