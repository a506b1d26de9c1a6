#include "display/display.h"

#include <stdio.h>

#include "display/batch/batch.h"
#include "display/screen/screen.h"
#include "display/text/stdout_flush.h"
#include "live/probe/probes.h"
#include "live/source/input_file.h"

static int print_probes(const struct settings *settings, GError **error)
{
	g_autofree char *text = probes_describe(settings, error);

	if (!text)
		return EXIT_FAILURE;
	fputs(text, stdout);
	return stdout_flush("probes", error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool compares_folded_stacks(const struct settings *settings)
{
	return settings->baseline && (input_is_folded(settings->baseline) ||
				      (settings->input && input_is_folded(settings->input)));
}

int display_run(const struct settings *settings, GError **error)
{
	struct settings shown = *settings;

	if (settings->probes.dry_run)
		return print_probes(settings, error);
	/* Folded stacks name threads, and both sides must be grouped alike for rows to match. */
	if (shown.rows.sort.process_by_default && compares_folded_stacks(settings))
		sort_order_replace(&shown.rows.sort, SORT_PROCESS, SORT_COMM);
	return shown.output.batch ? batch_run(&shown, error) : screen_run(&shown, error);
}
