#include <signal.h>

#include "display/display.h"
#include "live/codec/parsed_profile.h"
#include "tests/fuzz/support/fuzz.h"

void fuzz_report(const char *flags, const void *bytes, size_t size)
{
	g_autofree char *path = fuzz_put_file("input", bytes, size);
	g_autofree char *line = g_strconcat("ktop --input PATH --batch ", flags, NULL);
	g_auto(GStrv) words = g_strsplit(line, " ", -1);
	g_autoptr(GError) error = NULL;
	struct settings *settings;
	sigset_t blocked;

	g_free(words[2]);
	words[2] = g_steal_pointer(&path);
	settings = settings_read((int)g_strv_length(words), words, &error);
	g_assert_no_error(error);
	pthread_sigmask(SIG_SETMASK, NULL, &blocked);
	display_run(settings, &error);
	pthread_sigmask(SIG_SETMASK, &blocked, NULL);
	settings_free(settings);
}

void fuzz_profile(const uint8_t *bytes, size_t size)
{
	static const char *const flags[] = {
		"-g",
		"--format json --sort comm,pid,tid,cpu,dso,sym",
		"--format tsv --sort host,cgroup,srcline -d 1",
		"--format folded",
		"--format pprof",
		"--format html",
		"--hierarchy",
	};
	struct parsed_profile *parsed = profile_parse(bytes, size, NULL);

	/* A whole run is slow, and most inputs would end at once. */
	if (parsed)
		fuzz_report(flags[size % G_N_ELEMENTS(flags)], bytes, size);
	profile_unref(parsed);
}
