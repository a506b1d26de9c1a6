#include "display/display.h"

#include "display/batch/batch.h"
#include "display/screen/screen.h"

int display_run(const struct settings *settings, GError **error)
{
	return settings->output.batch ? batch_run(settings, error) : screen_run(settings, error);
}
