#include "display/serve_input.h"

#include <signal.h>
#include <stdlib.h>

#include "config/base/fd.h"
#include "display/export/exporter.h"
#include "display/signals.h"

static void serve(struct session *session, struct exporters *exporters, int signals,
		  const struct baseline *baseline)
{
	enum {
		SESSION,
		BASELINE,
		EXPORTERS,
		SIGNALS
	};
	struct session *earlier = baseline ? baseline_session(baseline) : NULL;
	struct pollfd fds[] = {
		[SESSION] = { .fd = session_fd(session), .events = POLLIN },
		[BASELINE] = { .fd = earlier ? session_fd(earlier) : -1, .events = POLLIN },
		[EXPORTERS] = { .fd = exporters_fd(exporters), .events = POLLIN },
		[SIGNALS] = { .fd = signals, .events = POLLIN },
	};

	while (!fds[SIGNALS].revents) {
		poll(fds, G_N_ELEMENTS(fds), exporters_timeout(exporters, -1));
		if (fds[SESSION].revents)
			session_update(session);
		if (fds[BASELINE].revents)
			session_update(earlier);
		exporters_serve(exporters, fds[EXPORTERS].revents);
	}
}

int serve_input_run(const struct settings *settings, GError **error)
{
	const int taken[] = { SIGINT, SIGTERM, signals_ignored(SIGHUP) ? 0 : SIGHUP, 0 };
	SCOPED_FD int signals = signals_open(taken, error);
	struct session *session = NULL;
	struct exporters *exporters;
	struct baseline *baseline;
	bool ready;

	if (signals < 0)
		return EXIT_FAILURE;
	if (baseline_open(settings, signals, &baseline, error))
		session = exporters_start_session(settings, &exporters, error);
	ready = session && baseline_open_own(session, signals, &baseline, error) &&
		baseline_match(baseline, session_events(session), error);
	if (ready) {
		exporters_set_baseline(exporters, baseline);
		serve(session, exporters, signals, baseline);
	}
	if (session) {
		exporters_close(exporters);
		session_destroy(session);
	}
	baseline_free(baseline);
	return ready ? EXIT_SUCCESS : EXIT_FAILURE;
}
