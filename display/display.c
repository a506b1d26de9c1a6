#include "display/display.h"

#include <stdio.h>

#include "display/batch/batch.h"
#include "display/ending.h"
#include "display/progress_line.h"
#include "display/screen/screen.h"
#include "display/serve_input.h"
#include "display/text/stdout_flush.h"
#include "live/probe/probes.h"
#include "live/source/cgroup_target.h"

static int print_probes(const struct settings *settings, GError **error)
{
	g_autofree char *text = probes_describe(settings, error);

	if (!text)
		return EXIT_FAILURE;
	progress_line_close();
	fputs(text, stdout);
	return stdout_flush("probes", error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

bool display_resolve_target(struct settings *settings, GError **error)
{
	return cgroup_target_resolve(&kernel_linux, &settings->target, error);
}

int display_run(const struct settings *settings, GError **error)
{
	int (*run)(const struct settings *settings, GError **error);
	int status;

	if (settings->probes.dry_run)
		run = print_probes;
	else if (settings->input && settings->listen.any.sa_family)
		run = serve_input_run;
	else
		run = settings->output.batch ? batch_run : screen_run;
	if (!ending_open(settings, error))
		return EXIT_FAILURE;
	if (run != screen_run)
		progress_line_open();
	status = run(settings, error);
	progress_line_close();
	ending_close();
	return status;
}
