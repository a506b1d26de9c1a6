#include "display/export/http/served_timeline.h"

#include "display/export/exporter.h"

#define STEP_BYTES (1 << 20)

/* In milliseconds. Steps only ever get longer, so they are made anew this often. */
#define REBUILD_TIME 60000
#define ARCHIVE_WAIT 1000 /* after that, live pages go out without the archive's steps */

struct served_timeline {
	struct session *session;
	struct background *background;
	struct served_run *served;

	struct time_steps *steps; /* a copy of `archived`, and then the history's */
	uint64_t reached;
	int64_t rebuild_at;
	bool reading;	  /* the task's result is not in `steps` yet */
	int64_t wait_end; /* for that */
	const char *note;

	/* The task's, while it runs. The archive is read once, and later only what is new. */
	struct background_task task;
	struct time_steps *archived;
	struct wall_range to_read;
	bool is_incomplete;
};

struct served_timeline *served_timeline_new(struct session *session, struct background *background,
					    bool has_archive)
{
	struct served_timeline *timeline = g_new0(struct served_timeline, 1);

	timeline->session = session;
	timeline->background = background;
	timeline->served = served_run_copy(session, has_archive);
	timeline->archived = time_steps_new();
	return timeline;
}

void served_timeline_free(struct served_timeline *timeline, int64_t deadline)
{
	if (!background_stop(timeline->background, &timeline->task, deadline))
		return;
	time_steps_free(timeline->archived);
	time_steps_free(timeline->steps);
	g_free(timeline->served);
	g_free(timeline);
}

static bool add_archived(void *context, struct session *session, const struct interval *piece,
			 GError **error G_GNUC_UNUSED)
{
	struct served_timeline *timeline = context;
	const struct event_info *info = archive_find_event(session, timeline->served->events);

	if (info)
		served_steps_add(timeline->archived, session, info, piece);
	timeline->is_incomplete |= !info;
	return info;
}

static void read_archive(void *context)
{
	struct served_timeline *timeline = context;
	const struct settings *settings = timeline->served->run.settings;
	g_autoptr(GError) error = NULL;
	struct session *session = NULL;

	if (timeline->to_read.since < timeline->to_read.until)
		session = archive_read(settings, timeline->to_read, &timeline->task.cancelled,
				       add_archived, timeline, &error);
	g_clear_pointer(&session, session_destroy);
	timeline->is_incomplete |= error != NULL;
	if (!settings->input)
		time_steps_forget(timeline->archived,
				  archive_find_oldest(settings->recorder.folder));
}

static bool needs_archive(const struct served_timeline *timeline, const struct history *history)
{
	return timeline->served->has_archive && history->slices.length &&
	       (!timeline->served->run.settings->input || history->shortened);
}

static void start_reading(struct served_timeline *timeline, const struct history *history)
{
	const int64_t before = timeline->to_read.until;

	timeline->to_read = (struct wall_range){ before ? before + 2 * ARCHIVE_MARGIN : 0,
						 MAX(before, archive_boundary(history)) };
	timeline->reading = true;
	timeline->wait_end =
		timeline->served->run.settings->input ? EXPORTER_NEVER : clock_ms() + ARCHIVE_WAIT;
	timeline->note = "The timeline lacks recorded files that are still being read.";
	background_start(timeline->background, &timeline->task, read_archive, timeline);
}

static void restart(struct served_timeline *timeline, struct time_steps *steps)
{
	time_steps_free(timeline->steps);
	timeline->steps = steps;
	timeline->reached = 0;
}

void served_timeline_adopt(struct served_timeline *timeline, struct time_steps *whole)
{
	if (timeline->reading) {
		time_steps_free(whole);
		return;
	}
	restart(timeline, whole);
	timeline->reached = UINT64_MAX;
	timeline->rebuild_at = EXPORTER_NEVER;
	timeline->note = NULL;
}

int64_t served_timeline_advance(struct served_timeline *timeline, uint64_t taken, uint64_t deadline)
{
	struct history *history = session_history(timeline->session);

	if (!timeline->reading && clock_ms() >= timeline->rebuild_at) {
		timeline->rebuild_at = clock_ms() + REBUILD_TIME;
		if (needs_archive(timeline, history))
			start_reading(timeline, history);
		else
			restart(timeline, time_steps_new());
	}
	if (timeline->reading && !timeline->task.running) {
		timeline->reading = false;
		timeline->note =
			timeline->is_incomplete
				? "The timeline lacks recorded files that are unreadable, or of other events."
				: NULL;
		restart(timeline, time_steps_copy(timeline->archived));
	}
	if (timeline->reading && clock_ms() < timeline->wait_end)
		return timeline->wait_end;
	if (!timeline->steps)
		restart(timeline, time_steps_new());

	while (timeline->reached < taken) {
		const struct interval piece = {
			.from = timeline->reached,
			.to = history_reach(history, timeline->reached, taken, STEP_BYTES),
		};

		served_steps_add(timeline->steps, timeline->session,
				 session_events(timeline->session), &piece);
		timeline->reached = piece.to;
		if (timeline->reached < taken && clock_now() >= deadline)
			return clock_ms();
	}
	if (!timeline->served->has_archive && history->slices.length)
		time_steps_forget(timeline->steps, archive_boundary(history) + 2 * ARCHIVE_MARGIN);
	return 0;
}

const struct time_steps *served_timeline_steps(const struct served_timeline *timeline)
{
	return timeline->steps;
}

const char *served_timeline_note(const struct served_timeline *timeline)
{
	return timeline->note;
}
