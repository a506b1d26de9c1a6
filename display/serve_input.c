#include "display/serve_input.h"

#include <poll.h>
#include <stdlib.h>

#include "display/ending.h"
#include "display/export/exporter.h"

static void serve(struct session *session, struct exporters *exporters,
		  const struct baseline *baseline)
{
	enum {
		SESSION,
		BASELINE,
		EXPORTERS,
		ENDING
	};
	struct session *earlier = baseline ? baseline_session(baseline) : NULL;
	struct pollfd fds[] = {
		[SESSION] = { .fd = session_fd(session), .events = POLLIN },
		[BASELINE] = { .fd = earlier ? session_fd(earlier) : -1, .events = POLLIN },
		[EXPORTERS] = { .fd = exporters_fd(exporters), .events = POLLIN },
		[ENDING] = { .fd = ending_fd(), .events = POLLIN },
	};

	ending_begin_run();
	while (!fds[ENDING].revents || ending_take_request() == ENDING_NEVER) {
		poll(fds, G_N_ELEMENTS(fds), exporters_timeout(exporters, -1));
		if (fds[SESSION].revents)
			session_update(session);
		if (fds[BASELINE].revents)
			session_update(earlier);
		exporters_serve(exporters, fds[EXPORTERS].revents);
	}
	ending_finish(EXIT_SUCCESS);
}

int serve_input_run(const struct settings *settings, GError **error)
{
	struct session *session = NULL;
	struct exporters *exporters;
	struct baseline *baseline;
	bool ready;

	if (baseline_open(settings, &baseline, error))
		session = exporters_start_session(settings, &exporters, error);
	ready = session && baseline_open_own(session, &baseline, error) &&
		baseline_match(baseline, session_events(session), error);
	if (ready) {
		exporters_set_baseline(exporters, baseline);
		serve(session, exporters, baseline);
	}
	if (session) {
		exporters_close(exporters, ready);
		session_destroy(session);
	}
	baseline_free(baseline);
	return ready ? EXIT_SUCCESS : EXIT_FAILURE;
}
