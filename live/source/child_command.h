/*
 * The command that ktop runs. It is forked before the session's threads start, and held back from
 * its exec until the events are open. The main thread owns it; any thread may ask whether it has
 * ended. A run that is abandoned stops it too.
 */
#pragma once

#include <stdatomic.h>

#include "config/settings.h"

struct command {
	const char *name;
	pid_t pid;
	int pidfd; /* readable at its end; -1 before Linux 5.3 */
	int gate;
	atomic_bool started;
	bool is_timer;	/* it only sets how long another target is sampled */
	char *log_path; /* on the screen, where its output goes */
};

struct command *command_prepare(const struct settings *settings, GError **error);

/*
 * Returns the exit status as a shell would give it. A command that still runs gets SIGTERM, with a
 * message. The status is then 143 however it handles the signal, or 0 if it was only a timer.
 */
int command_destroy(struct command *command);

bool command_release(struct command *command, GError **error);
bool command_has_ended(const struct command *command);

/*
 * Whether it has exited, rather than been killed. It waits a moment for an exit that is under way.
 */
bool command_has_finished(const struct command *command);
