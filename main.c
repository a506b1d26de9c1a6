#include <fcntl.h>
#include <locale.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "config/settings.h"
#include "display/display.h"
#include "display/progress_line.h"
#include "display/text/escape.h"
#include "symbols/core/symbol_memory.h"

#define EXIT_USAGE 2
#define OWN_MAPPING_BYTES (512 << 10)
#define FOLDER_OWN_MAPPING_BYTES (8 << 20)

/* A message may quote another program's name, whose newline must not forge a second message. */
static void say(const char *message)
{
	g_auto(GStrv) lines = g_strsplit(message, "\n", -1);
	g_autoptr(GString) text = g_string_new("ktop: ");

	for (char **line = lines; *line; line++) {
		if (line != lines && **line && !g_str_has_prefix(*line, "  "))
			g_string_append(text, "  ");
		escape_text(text, *line);
		g_string_append_c(text, '\n');
	}
	progress_line_pause();
	fputs(text->str, stderr);
	progress_line_resume();
}

static void print_message(const char *domain G_GNUC_UNUSED, GLogLevelFlags level,
			  const char *message, void *verbose)
{
	if (verbose || !(level & (G_LOG_LEVEL_INFO | G_LOG_LEVEL_DEBUG)))
		say(message);
}

static int fail(const GError *error)
{
	say(error->message);
	return error->domain == G_OPTION_ERROR ? EXIT_USAGE : EXIT_FAILURE;
}

static int run(struct settings *settings, GError **error)
{
	if (settings->action == ACTION_CHECK)
		return check_report_run(settings, error);
	if (settings->action == ACTION_LIST)
		return list_events_run(settings, error);
	if (settings->action != ACTION_PROFILE) {
		settings_print_answer(settings);
		return EXIT_SUCCESS;
	}
	if (settings->verbose) {
		g_log_set_default_handler(print_message, GINT_TO_POINTER(true));
		settings_print_callchain(settings);
	}
	symbol_memory_set_limit(settings->symbols.memory);
	return display_resolve_target(settings, error) ? display_run(settings, error)
						       : EXIT_FAILURE;
}

/* Otherwise the next file that is opened would become descriptor 2, and get every message. */
static void fill_closed_stderr(void)
{
	int null = fcntl(STDERR_FILENO, F_GETFD) < 0 ? open("/dev/null", O_WRONLY) : -1;

	if (null >= 0 && null != STDERR_FILENO) {
		dup2(null, STDERR_FILENO);
		close(null);
	}
}

int main(int argc, char **argv)
{
	/* Never freed: a worker that hangs on a file may read them until the process is gone. */
	static struct settings *settings __attribute__((used));
	g_autoptr(GError) error = NULL;
	int status;

	fill_closed_stderr();
	/* Only the character set: numbers in reports look the same in every locale. */
	setlocale(LC_CTYPE, "");
	/* Otherwise malloc raises this threshold, and keeps the memory of large symbol tables. */
	mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
	g_log_set_default_handler(print_message, NULL);

	settings = settings_read(argc, argv, &error);
	if (!settings)
		return fail(error);
	/* A folder's files come and go by the thousand. Fresh pages for each would cost a tenth
	 * more. */
	if (settings->input && g_file_test(settings->input, G_FILE_TEST_IS_DIR)) {
		mallopt(M_MMAP_THRESHOLD, FOLDER_OWN_MAPPING_BYTES);
		mallopt(M_TRIM_THRESHOLD, 2 * FOLDER_OWN_MAPPING_BYTES);
	}
	status = run(settings, &error);
	/* A hung file system can keep the process from exiting. A pipe's reader should not wait. */
	fclose(stdout);
	return error ? fail(error) : status;
}
