#include "live/trace/trace.h"

#include <inttypes.h>

#include "config/clock.h"
#include "config/fields.h"
#include "live/query/scan.h"
#include "live/topic/topics.h"
#include "live/trace/vmlinux_search.h"

#define SWITCH_EVENT "context-switch"

/* The two clocks slew alike. So a smaller change between them is only noise of the reading. */
#define CLOCK_STEP_MIN NSEC_PER_MSEC

struct trace {
	struct session *session;
	struct history *history;
	const struct settings *settings;
	bool wants_text;
	bool wants_paths;
	struct vmlinux_search *vmlinux;
	uint64_t reached;      /* the end of the last interval */
	uint64_t last_time;    /* of the last incident */
	uint64_t wall_offset;  /* 0 for a recording, whose times are the wall's */
	GHashTable *refreshed; /* legends, within one trace_read() */
	GString *text;
	GArray *frames;
};

static bool is_chosen(const struct settings *settings, enum trace_field field)
{
	return g_strv_contains((const char *const *)settings->output.fields,
			       fields_of_trace[field]);
}

struct trace *trace_new(struct session *session)
{
	const struct session_info *info = session_info(session);
	struct trace *trace = g_new(struct trace, 1);

	*trace = (struct trace){
		.session = session,
		.history = session_history(session),
		.settings = info->settings,
		.wants_text = is_chosen(info->settings, TRACE_TRACE),
		.wants_paths = is_chosen(info->settings, TRACE_ELFPATH),
		.reached = info->start,
		.last_time = info->start,
		.refreshed = g_hash_table_new(NULL, NULL),
		.text = g_string_new(NULL),
		.frames = g_array_new(false, false, sizeof(struct named_frame)),
	};
	return trace;
}

void trace_free(struct trace *trace)
{
	g_clear_pointer(&trace->vmlinux, vmlinux_search_release);
	g_hash_table_unref(trace->refreshed);
	g_string_free(trace->text, true);
	g_array_unref(trace->frames);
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

bool trace_next_interval(struct trace *trace, struct interval *interval)
{
	const GList *link = history_seek(trace->history, trace->reached);
	bool live = !trace->settings->input;
	const struct slice *slice;

	/* A record that the kernel was still writing when its slice ended is in the next one. */
	if (!link || (live && !link->next && session_state(trace->session) == SESSION_RUNNING))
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

uint64_t trace_newest(const struct trace *trace)
{
	return ((const struct slice *)trace->history->slices.tail->data)->end;
}

bool trace_names_pending(const struct trace *trace)
{
	return vmlinux_search_is_pending(trace->vmlinux);
}

static struct legend *legend_of(struct trace *trace, const struct tally *tally)
{
	struct legend *legend = history_legend(trace->history, tally->epoch);

	if (g_hash_table_add(trace->refreshed, legend))
		legend_refresh(legend);
	return legend;
}

static struct trace_site name_site(const struct trace *trace, const struct frame *frame,
				   uint64_t address)
{
	struct atlas *atlas = &trace->history->atlas;
	uint32_t index = atlas_name(atlas, frame);
	const struct place *place = atlas_place(atlas, index);
	struct trace_site site = { address, place->symbol, place->dso };

	if (frame->module->kind == MODULE_FILE)
		site.path = frame->module->path;
	else if (place->kind == CODE_KERNEL && !strcmp(place->dso, ZOOM_ALL_KERNEL))
		site.path = vmlinux_search_path(trace->vmlinux) ?: site.path;
	return site;
}

static void name_stack(struct trace *trace, struct legend *legend, const struct incident *incident,
		       struct trace_line *line)
{
	g_array_set_size(trace->frames, 0);
	for (struct place_walk walk = legend_walk(legend, incident->stack); walk.place;
	     walk = legend_walk_on(legend, walk)) {
		const struct place *place = walk.place;
		struct named_frame frame = { place->symbol, place->dso, place->kind, place->jit,
					     place->outer };

		g_array_append_val(trace->frames, frame);
	}
	line->frames = (const struct named_frame *)trace->frames->data;
	line->depth = trace->frames->len;
	line->end = scan_stack_end(&(struct entry){ .end = incident->end });
}

/* With `named`, as key=value and only if there is a value. */
static void add_value(struct trace *trace, const struct detail *detail, const char *key, bool named)
{
	char *value = topics_value(trace->history->topics, detail, key, &trace->history->atlas);

	if (!named)
		g_string_append(trace->text, value);
	else if (strcmp(value, NAME_NO_VALUE) && strcmp(value, NAME_NOT_KEPT))
		g_string_append_printf(trace->text, "%s%s=%s", trace->text->len ? " " : "", key,
				       value);
	g_ref_string_release(value);
}

static void describe_detail(struct trace *trace, const struct incident *incident,
			    const struct detail *detail)
{
	const char *const *keys = topics_keys(trace->history->topics, detail->event);

	if (g_strv_contains(keys, "trace")) {
		add_value(trace, detail, "trace", false);
		return;
	}
	if (g_strv_contains(keys, "symbol_daddr"))
		g_string_printf(trace->text, "daddr=0x%" PRIx64, incident->target);
	for (; *keys; keys++)
		if (!g_str_has_suffix(*keys, "_from") && !g_str_has_suffix(*keys, "_to"))
			add_value(trace, detail, *keys, true);
}

static bool sample_passes(const struct trace *trace, struct legend *legend,
			  const struct incident *incident, unsigned int event)
{
	const struct row_filter *filter = &trace->settings->rows.filter;

	if (!filter->show_idle && !legend->epoch->tasks[incident->task].pid &&
	    topics_samples_idle_loop(trace->history->topics, event) &&
	    legend_is_idle_loop(legend, incident->task, incident->stack))
		return false;
	return scan_place_passes(&(struct scan){ .query = &(struct query){ .filter = *filter } },
				 legend_place(legend, incident->stack));
}

static bool name_sample(struct trace *trace, const struct tally *tally,
			const struct incident *incident, struct trace_line *line)
{
	const struct epoch *epoch = tally->epoch;
	const struct detail *detail = epoch->details[incident->detail];
	const struct frame *frames = epoch_frame(epoch, incident->stack);
	struct legend *legend = legend_of(trace, tally);

	if (!sample_passes(trace, legend, incident, detail->event))
		return false;
	line->event = session_info(trace->session)[detail->event].event;
	if (incident->kind == INCIDENT_BRANCH)
		frames = detail->frames;
	line->sites[line->site_count++] = name_site(trace, &frames[0], incident->address);
	if (incident->kind == INCIDENT_BRANCH)
		line->sites[line->site_count++] = name_site(trace, &frames[1], incident->target);
	if (trace->wants_text)
		describe_detail(trace, incident, detail);
	if (!tally->flat)
		name_stack(trace, legend, incident, line);
	return true;
}

static void describe_switch(GString *text, const struct incident *incident)
{
	const char *other = incident->kind == INCIDENT_SWITCH_IN ? "prev" : "next";

	g_string_append(text, incident->kind == INCIDENT_SWITCH_IN ? "in" : "out");
	if (incident->kind == INCIDENT_PREEMPTED)
		g_string_append(text, " preempted");
	if (incident->other_pid >= 0)
		g_string_append_printf(text, " %s_pid=%d %s_tid=%d", other, incident->other_pid,
				       other, incident->other_tid);
}

/* Returns false if the filter hides it. */
static bool name_incident(struct trace *trace, const struct slice *slice,
			  const struct incident *incident, struct trace_line *line)
{
	const struct session_info *info = session_info(trace->session);
	const struct tally *tally;
	const struct task *task;

	*line = (struct trace_line){ .kind = incident->kind,
				     .wall_time = incident->time + trace->wall_offset };
	if (incident->kind >= INCIDENT_LOST) {
		line->count = incident->count;
		line->event =
			incident->event < info->event_count ? info[incident->event].event : NULL;
		return true;
	}
	tally = slice_tally(slice, incident->tally);
	task = &tally->epoch->tasks[incident->task];
	if (!scan_comms_match(trace->settings->rows.filter.comms, task))
		return false;
	line->cpu = (int16_t)incident->cpu;
	line->pid = task->pid;
	line->tid = task->tid;
	line->comm = task->comm;
	g_string_truncate(trace->text, 0);
	if (incident->kind >= INCIDENT_SWITCH_IN) {
		line->event = SWITCH_EVENT;
		describe_switch(trace->text, incident);
	} else if (!name_sample(trace, tally, incident, line)) {
		return false;
	}
	line->text = trace->text->str;
	return true;
}

static uint64_t next_time(const struct slice *slice)
{
	if (!slice || slice->traced == slice->log->len)
		return UINT64_MAX;
	return g_array_index(slice->log, struct incident, slice->traced).time;
}

bool trace_read(struct trace *trace, const struct interval *interval,
		bool (*visit)(void *context, const struct trace_line *line), void *context)
{
	const GList *link = history_seek(trace->history, interval->from);
	struct slice *own = link->data;
	struct slice *next = link->next && !trace->settings->input ? link->next->data : NULL;
	struct trace_line line = { .kind = INCIDENT_LOST,
				   .wall_time = trace->last_time + trace->wall_offset,
				   .count = trace->history->untraced };

	trace->history->untraced = 0;
	if (line.count && !visit(context, &line))
		return true;
	/* The history has had to let it go. */
	if (own->end != interval->to)
		return false;
	g_hash_table_remove_all(trace->refreshed);
	for (;;) {
		struct slice *slice = next_time(next) < MIN(next_time(own), own->end) ? next : own;
		const struct incident *incident;

		if (next_time(slice) == UINT64_MAX)
			return false;
		incident = &g_array_index(slice->log, struct incident, slice->traced++);
		trace->last_time = incident->time;
		if (name_incident(trace, slice, incident, &line) && !visit(context, &line))
			return true;
	}
}
