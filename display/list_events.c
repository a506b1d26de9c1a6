/* Prints the events that can be opened on this machine, for --list. */
#include <stdio.h>
#include <stdlib.h>

#include "config/base/errors.h"
#include "display/display.h"
#include "display/text/stdout_flush.h"
#include "live/list_events.h"

static void print_offer(const struct available_event *offer, void *count)
{
	static const char *const remarks[] = {
		[SUPPORT_SAMPLING] = "",
		[SUPPORT_USER_SAMPLING] = "; user code only",
		[SUPPORT_NEVER_FIRES] = "; no samples without the kernel",
		[SUPPORT_COUNTING] = "; counts, but cannot sample",
	};

	printf("%-44s %s%s%s%s\n", offer->name, offer->kind, offer->alias ? ", also " : "",
	       offer->alias ?: "", remarks[offer->use]);
	++*(unsigned int *)count;
}

int list_events_run(const struct settings *settings, GError **error)
{
	char **words = settings->target.command;
	const char *pattern = words ? words[0] : "";
	g_autoptr(GError) shortfall = NULL;
	unsigned int count = 0;

	if (words && words[1]) {
		option_error(error, "--list takes one pattern; quote it if it has a wildcard");
		return EXIT_FAILURE;
	}
	list_events(pattern, print_offer, &count, &shortfall);
	if (!stdout_flush("list", error))
		return EXIT_FAILURE;
	if (shortfall)
		g_message("tracepoints are not listed: %s", shortfall->message);
	if (count)
		return EXIT_SUCCESS;
	if (*pattern)
		errno_error(error, ENOENT, "no event that opens here matches '%s'", pattern);
	else
		errno_error(error, ENOENT, "no event opens here; ktop --check tells why");
	return EXIT_FAILURE;
}
