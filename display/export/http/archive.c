#include "display/export/http/archive.h"

#include <poll.h>

#include "live/codec/recording_file_name.h"
#include "live/query/time_steps.h"

/* Longer than any recording, so that all of it is one interval. */
#define FOREVER (NSEC_PER_SEC * 86400 * 3650)

/* A piece is a quarter of this. */
#define HISTORY_BYTES (8 << 20)

#define NAMES_WAIT_MS 5000
#define CANCEL_CHECK_MS 50

struct archive_settings {
	struct settings settings;
	char *inputs[2];
};

bool archive_exists(const struct settings *settings)
{
	if (!settings->input)
		return settings->recorder.folder;
	for (char **path = settings->inputs; *path; path++)
		if (!strcmp(*path, "-") ||
		    !g_file_test(*path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR))
			return false;
	return true;
}

/* A live run's target and events were chosen when the folder was written. */
static struct settings *settings_of(const struct settings *served, struct wall_range range)
{
	struct archive_settings *own = g_new0(struct archive_settings, 1);
	struct settings *settings = &own->settings;
	uint64_t until = range.until < INT64_MAX ? range.until * NSEC_PER_USEC : UINT64_MAX;

	if (served->input) {
		*settings = *served;
	} else {
		own->inputs[0] = served->recorder.folder;
		*settings = (struct settings){ .inputs = own->inputs,
					       .input = own->inputs[0],
					       .compare = served->compare,
					       .stacks = served->stacks,
					       .rows = served->rows,
					       .symbols = served->symbols };
	}
	until = MIN(until, served->time.until ?: UINT64_MAX);
	settings->stacks.enabled = false;
	settings->output = (struct output_settings){ .batch = true, .no_reports = true };
	settings->time = (struct time_settings){
		.refresh = FOREVER,
		.window = FOREVER,
		.history_size = HISTORY_BYTES,
		.since = MAX(range.since * NSEC_PER_USEC, served->time.since),
		.until = until < UINT64_MAX ? until : 0,
	};
	return settings;
}

static bool play(struct session *session, const atomic_bool *cancelled, archive_visitor *visit,
		 void *context, GError **error)
{
	struct pollfd news = { .fd = session_fd(session), .events = POLLIN };
	struct name_wait wait = {};
	struct interval piece;

	while (!*cancelled) {
		bool ready = session_next_interval(session, &piece);

		if (ready &&
		    !session_wait_for_names(session, &wait, &piece, NAMES_WAIT_MS, false)) {
			if (!visit(context, session, &piece, error))
				return false;
			session_interval_done(session, &piece);
		} else if (!ready && session_state(session) != SESSION_RUNNING) {
			return true;
		} else if (poll(&news, 1, CANCEL_CHECK_MS) > 0) {
			session_update(session);
		}
	}
	return false;
}

struct session *archive_read(const struct settings *settings, struct wall_range range,
			     const atomic_bool *cancelled, archive_visitor *visit, void *context,
			     GError **error)
{
	struct session *session = session_start_owning(settings_of(settings, range), g_free, error);

	if (!session && g_error_matches(*error, G_FILE_ERROR, G_FILE_ERROR_NOENT))
		g_clear_error(error);
	if (session && !play(session, cancelled, visit, context, error))
		g_clear_pointer(&session, session_destroy);
	return session;
}

static bool is_clock(const struct event_info *info)
{
	return info->weighs_time && !info->has_waits;
}

const struct event_info *archive_find_event(const struct session *session,
					    const struct event_info *served)
{
	const struct event_info *infos = session_events(session), *clock = NULL;

	for (const struct event_info *info = infos; info < infos + infos->run->event_count;
	     info++) {
		if (!strcmp(info->name, served->name) && info->weighs_time == served->weighs_time)
			return info;
		if (!clock && is_clock(info) && is_clock(served))
			clock = info;
	}
	return clock;
}

int64_t archive_find_oldest(const char *folder)
{
	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
	int64_t oldest = INT64_MAX;
	struct file_name name;

	for (const char *text; listing && (text = g_dir_read_name(listing));)
		if (file_name_parse(text, &name))
			oldest = MIN(oldest, name.start * G_USEC_PER_SEC);
	return oldest;
}

int64_t archive_boundary(const struct history *history)
{
	return slice_wall_start(history->slices.head->data) - ARCHIVE_MARGIN;
}
