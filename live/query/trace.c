#include "live/query/trace.h"

#include <inttypes.h>

#include "config/base/clock.h"
#include "config/output_fields.h"
#include "live/events/event_decoders.h"
#include "live/query/history_scan.h"
#include "symbols/kernel/vmlinux.h"

#define SWITCH_EVENT "context-switch"

/* The two clocks slew alike. So a smaller change between them is only noise of the reading. */
#define CLOCK_STEP_MIN NSEC_PER_MSEC

/* A job that finds the vmlinux of the run's kernel, for its path alone. */
struct vmlinux_search {
	struct job job;
	const struct settings *settings;
	struct file_identity recorded;
	struct mailbox *display;
	char *path; /* the worker's until `done` */
	atomic_bool done;
};

static void find_vmlinux(struct job *job)
{
	struct vmlinux_search *search = (struct vmlinux_search *)job;
	const struct symbol_settings *symbols = &search->settings->symbols;
	g_autofree char *build_id = vmlinux_build_id(search->settings, &search->recorded);
	g_autofree char *path = NULL;
	const struct kernel_text text = { .build_id = build_id, .reference = "_stext" };
	uint64_t start;

	elf_file_close(vmlinux_open(symbols, &text, &start, &path));
	if (path && symbols->symfs && g_strcmp0(path, symbols->vmlinux)) {
		g_autofree char *inside = path;

		path = g_build_filename(symbols->symfs, inside, NULL);
	}
	/* Most of the paths that are tried are symbolic links. */
	search->path = path ? realpath(path, NULL) : NULL;
	search->done = true;
	mailbox_wake(search->display);
}

static void clear_search(void *search)
{
	free(((struct vmlinux_search *)search)->path);
}

static void vmlinux_search_release(struct vmlinux_search *search)
{
	g_atomic_rc_box_release_full(search, clear_search);
}

static void release_job(struct job *job)
{
	vmlinux_search_release((struct vmlinux_search *)job);
}

static const struct module *find_core(const struct slice *slice)
{
	for (size_t i = 0; i < slice->by_epoch->len; i++) {
		const struct epoch_samples *samples = slice_epoch_samples(slice, i);

		for (uint32_t index = 0; index < samples->fill.modules; index++) {
			const struct module *module = samples->epoch->modules[index];

			if (module->kind == MODULE_KERNEL && !strcmp(module->name, ZOOM_ALL_KERNEL))
				return module->core ?: module;
		}
	}
	return NULL;
}

/* NULL if the slice has none of the core kernel's code. */
static struct vmlinux_search *vmlinux_search_begin(const struct history *history,
						   const struct slice *slice)
{
	const struct module *core = find_core(slice);
	struct vmlinux_search *search;

	if (!core)
		return NULL;
	search = g_atomic_rc_box_new0(struct vmlinux_search);
	search->job = (struct job){ find_vmlinux, release_job };
	search->settings = history->settings;
	search->recorded = core->identity;
	search->display = history->display;
	worker_pool_submit(history->workers, g_atomic_rc_box_acquire(&search->job));
	return search;
}

static const char *vmlinux_search_path(const struct vmlinux_search *search)
{
	return search && search->done ? search->path : NULL;
}

struct trace {
	const struct event_info *events;
	struct history *history;
	const struct settings *settings;
	bool wants_text;
	bool wants_paths;
	struct vmlinux_search *vmlinux;
	uint64_t reached;      /* the end of the last interval */
	uint64_t last_time;    /* of the last event */
	uint64_t wall_offset;  /* 0 for a recording, whose times are the wall's */
	GHashTable *refreshed; /* epoch symbols, within one trace_read() */
	GString *text;
	GPtrArray *frames;
};

static bool is_chosen(const struct settings *settings, enum trace_field field)
{
	return g_strv_contains((const char *const *)settings->output.fields,
			       fields_of_trace[field]);
}

struct trace *trace_new(struct history *history, const struct event_info *info)
{
	struct trace *trace = g_new(struct trace, 1);

	*trace = (struct trace){
		.events = info,
		.history = history,
		.settings = info->run->settings,
		.wants_text = is_chosen(info->run->settings, TRACE_TRACE),
		.wants_paths = is_chosen(info->run->settings, TRACE_ELFPATH),
		.reached = info->run->start,
		.last_time = info->run->start,
		.refreshed = g_hash_table_new(NULL, NULL),
		.text = g_string_new(NULL),
		.frames = g_ptr_array_new(),
	};
	return trace;
}

void trace_free(struct trace *trace)
{
	g_clear_pointer(&trace->vmlinux, vmlinux_search_release);
	g_hash_table_unref(trace->refreshed);
	g_string_free(trace->text, true);
	g_ptr_array_unref(trace->frames);
	g_free(trace);
}

static void follow_wall_clock(struct trace *trace)
{
	uint64_t before = clock_now(), wall = g_get_real_time() * 1000, after = clock_now();
	uint64_t offset = wall - before;

	if (!trace->wall_offset ||
	    (after - before < CLOCK_STEP_MIN / 10 &&
	     llabs((int64_t)(offset - trace->wall_offset)) > (int64_t)CLOCK_STEP_MIN))
		trace->wall_offset = offset;
}

bool trace_next_interval(struct trace *trace, bool running, struct interval *interval)
{
	const GList *link = history_seek(trace->history, trace->reached);
	bool live = !trace->settings->input;
	const struct slice *slice;

	/* A record that the kernel was still writing when its slice ended is in the next one. */
	if (!link || (live && !link->next && running))
		return false;
	slice = link->data;
	*interval = (struct interval){ trace->reached, slice->end, true };
	trace->reached = slice->end;
	if (live)
		follow_wall_clock(trace);
	if (trace->wants_paths && !trace->vmlinux)
		trace->vmlinux = vmlinux_search_begin(trace->history, slice);
	return true;
}

bool trace_names_pending(const struct trace *trace)
{
	return trace->vmlinux && !trace->vmlinux->done;
}

static struct epoch_symbols *symbols_of(struct trace *trace, const struct epoch_samples *samples)
{
	struct epoch_symbols *symbols = history_symbols(trace->history, samples->epoch);

	if (g_hash_table_add(trace->refreshed, symbols)) {
		history_qualify_names(trace->history);
		epoch_symbols_refresh(symbols);
	}
	return symbols;
}

static struct trace_address name_address(const struct trace *trace, const struct frame *frame,
					 uint64_t address)
{
	struct symbol_cache *cache = &trace->history->cache;
	uint32_t index = symbol_cache_lookup(cache, frame);
	const struct location *location = symbol_cache_location(cache, index);
	struct trace_address named = { address, location->symbol, location->dso };

	if (frame->module->kind == MODULE_FILE)
		named.path = frame->module->path;
	else if (location->kind == FRAME_KERNEL && !strcmp(location->dso, ZOOM_ALL_KERNEL))
		named.path = vmlinux_search_path(trace->vmlinux) ?: named.path;
	return named;
}

static void name_stack(struct trace *trace, struct epoch_symbols *symbols,
		       const struct trace_event *traced, struct trace_line *line)
{
	g_ptr_array_set_size(trace->frames, 0);
	for (struct stack_walk walk = stack_walk_begin(symbols, traced->stack); walk.location;
	     walk = stack_walk_next(symbols, walk))
		g_ptr_array_add(trace->frames, walk.location);
	line->frames = (const struct location *const *)trace->frames->pdata;
	line->depth = trace->frames->len;
	line->end = scan_stack_end(&(struct entry){ .end = traced->end });
}

/* With `named`, as key=value and only if there is a value. */
static void add_value(struct trace *trace, const struct payload *payload, const char *key,
		      bool named)
{
	char *value = event_decoders_value(trace->history->decoders, payload, key,
					   &trace->history->cache);

	if (!named)
		g_string_append(trace->text, value);
	else if (strcmp(value, NAME_NO_VALUE) && strcmp(value, NAME_NOT_KEPT))
		g_string_append_printf(trace->text, "%s%s=%s", trace->text->len ? " " : "", key,
				       value);
	g_ref_string_release(value);
}

static void describe_payload(struct trace *trace, const struct trace_event *traced,
			     const struct payload *payload)
{
	const char *const *keys = event_decoders_keys(trace->history->decoders, payload->event);

	if (g_strv_contains(keys, "trace")) {
		add_value(trace, payload, "trace", false);
		return;
	}
	if (g_strv_contains(keys, "symbol_daddr"))
		g_string_printf(trace->text, "daddr=0x%" PRIx64, traced->target);
	for (; *keys; keys++)
		if (!g_str_has_suffix(*keys, "_from") && !g_str_has_suffix(*keys, "_to"))
			add_value(trace, payload, *keys, true);
}

static bool sample_passes(const struct trace *trace, struct epoch_symbols *symbols,
			  const struct trace_event *traced, unsigned int event)
{
	const struct row_filter *filter = &trace->settings->rows.filter;

	if (!filter->show_idle && !symbols->epoch->tasks[traced->task].pid &&
	    event_decoders_samples_idle_loop(trace->history->decoders, event) &&
	    epoch_symbols_is_idle_loop(symbols, traced->task, traced->stack))
		return false;
	return scan_location_passes(&(struct scan){ .query = &(struct query){ .filter = *filter } },
				    node_location(symbols, traced->stack));
}

static bool name_sample(struct trace *trace, const struct epoch_samples *samples,
			const struct trace_event *traced, struct trace_line *line)
{
	const struct epoch *epoch = samples->epoch;
	const struct payload *payload = epoch->payloads[traced->payload];
	const struct frame *frames = epoch_frame(epoch, traced->stack);
	struct epoch_symbols *symbols = symbols_of(trace, samples);

	if (!sample_passes(trace, symbols, traced, payload->event))
		return false;
	line->event = trace->events[payload->event].name;
	if (traced->kind == TRACE_EVENT_BRANCH)
		frames = payload->frames;
	line->addresses[line->address_count++] = name_address(trace, &frames[0], traced->address);
	if (traced->kind == TRACE_EVENT_BRANCH)
		line->addresses[line->address_count++] =
			name_address(trace, &frames[1], traced->target);
	if (trace->wants_text)
		describe_payload(trace, traced, payload);
	if (!samples->flat)
		name_stack(trace, symbols, traced, line);
	return true;
}

static void describe_switch(GString *text, const struct trace_event *traced)
{
	const char *other = traced->kind == TRACE_EVENT_SWITCH_IN ? "prev" : "next";

	g_string_append(text, traced->kind == TRACE_EVENT_SWITCH_IN ? "in" : "out");
	if (traced->kind == TRACE_EVENT_PREEMPTED)
		g_string_append(text, " preempted");
	if (traced->other_pid >= 0)
		g_string_append_printf(text, " %s_pid=%d %s_tid=%d", other, traced->other_pid,
				       other, traced->other_tid);
}

/* Returns false if the filter hides it. */
static bool name_trace_event(struct trace *trace, const struct slice *slice,
			     const struct trace_event *traced, struct trace_line *line)
{
	const struct event_info *info = trace->events;
	const struct epoch_samples *samples;
	const struct task *task;

	*line = (struct trace_line){ .kind = traced->kind,
				     .wall_time = traced->time + trace->wall_offset };
	if (traced->kind >= TRACE_EVENT_LOST) {
		line->count = traced->count;
		line->event =
			traced->event < info->run->event_count ? info[traced->event].name : NULL;
		return true;
	}
	samples = slice_epoch_samples(slice, traced->samples);
	task = &samples->epoch->tasks[traced->task];
	if (!scan_comms_match(trace->settings->rows.filter.comms, task))
		return false;
	line->cpu = (int16_t)traced->cpu;
	line->pid = task->pid;
	line->tid = task->tid;
	line->comm = task->comm;
	g_string_truncate(trace->text, 0);
	if (traced->kind >= TRACE_EVENT_SWITCH_IN) {
		line->event = SWITCH_EVENT;
		describe_switch(trace->text, traced);
	} else if (!name_sample(trace, samples, traced, line)) {
		return false;
	}
	line->text = trace->text->str;
	return true;
}

static uint64_t next_time(const struct slice *slice)
{
	if (!slice || slice->traced == slice->log->len)
		return UINT64_MAX;
	return g_array_index(slice->log, struct trace_event, slice->traced).time;
}

bool trace_read(struct trace *trace, const struct interval *interval,
		bool (*visit)(void *context, const struct trace_line *line), void *context)
{
	const GList *link = history_seek(trace->history, interval->from);
	struct slice *own = link->data;
	struct slice *next = link->next && !trace->settings->input ? link->next->data : NULL;
	struct trace_line line = { .kind = TRACE_EVENT_LOST,
				   .wall_time = trace->last_time + trace->wall_offset,
				   .count = trace->history->untraced };

	trace->history->untraced = 0;
	if (line.count && !visit(context, &line))
		return true;
	/* The history has dropped the slice. */
	if (own->end != interval->to)
		return false;
	g_hash_table_remove_all(trace->refreshed);
	for (;;) {
		struct slice *slice = next_time(next) < MIN(next_time(own), own->end) ? next : own;
		const struct trace_event *traced;

		if (next_time(slice) == UINT64_MAX)
			return false;
		traced = &g_array_index(slice->log, struct trace_event, slice->traced++);
		trace->last_time = traced->time;
		if (name_trace_event(trace, slice, traced, &line) && !visit(context, &line))
			return true;
	}
}
