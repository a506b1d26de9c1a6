#include "display/display.h"

#include <stdio.h>

#include "display/batch/batch.h"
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
	fputs(text, stdout);
	return stdout_flush("probes", error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

bool display_resolve_target(struct settings *settings, GError **error)
{
	return cgroup_target_resolve(&kernel_linux, &settings->target, error);
}

int display_run(const struct settings *settings, GError **error)
{
	if (settings->probes.dry_run)
		return print_probes(settings, error);
	if (settings->input && settings->listen.any.sa_family)
		return serve_input_run(settings, error);
	return settings->output.batch ? batch_run(settings, error) : screen_run(settings, error);
}
