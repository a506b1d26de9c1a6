/* Inputs that once did harm. Others are with their parsers' tests. */
#include <poll.h>
#include <unistd.h>

#include "live/codec/parsed_profile.h"
#include "live/session.h"
#include "live/source/source.h"
#include "tests/unit/support/fake_ring.h"
#include "tests/unit/support/playback.h"
#include "tests/unit/support/unit.h"

#define DAY (86400 * NSEC_PER_SEC)
#define ATTR_RECORD 64

static int open_file(char **path, const void *bytes, size_t size)
{
	int fd = g_file_open_tmp(NULL, path, NULL);

	assert_int_equal(pwrite(fd, bytes, size, 0), size);
	return fd;
}

TEST(a_profile_may_have_no_frames)
{
	g_autofree char *path = NULL;
	int fd = open_file(&path, "f 0\n", 4);
	char *argv[] = { "ktop", "--config", "/dev/null", "--batch", "--input", path, NULL };
	struct settings *settings = settings_read(G_N_ELEMENTS(argv) - 1, argv, NULL);
	struct session *session = session_start(settings, NULL);

	unlink(path);
	close(fd);
	assert_non_null(session);
	while (session_state(session) == SESSION_RUNNING) {
		poll(&(struct pollfd){ session_fd(session), POLLIN, 0 }, 1, 100);
		session_update(session);
	}
	session_destroy(session);
	settings_free(settings);
}

TEST(a_repeated_comment_keeps_its_text_once)
{
	/* A type, mapping 1, three strings, and the third of them twice as a comment. */
	static const char profile[] = "\x0a\x04\x08\x01\x10\x01"
				      "\x1a\x02\x08\x01"
				      "\x32\x00\x32\x05"
				      "count"
				      "\x32\x15#mapping id=1 dso=web"
				      "\x6a\x02\x02\x02";
	struct parsed_profile *parsed =
		profile_parse((const uint8_t *)profile, sizeof(profile) - 1, NULL);

	assert_non_null(parsed);
	assert_ptr_equal(g_array_index(parsed->objects, struct imported_object, 1).dso,
			 g_string_chunk_insert_const(parsed->texts, "web"));
	profile_unref(parsed);
}

/* In the pipe form, without its magic. */
static char *record_daily(unsigned int days)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
	};
	g_autoptr(GArray) words = g_array_new(false, false, sizeof(uint64_t));
	const uint64_t head[] = { 16, HEADER(ATTR_RECORD, 0, 8 + sizeof(attr)) };
	char *path = NULL;

	g_array_append_vals(words, "PERFILE2", 1);
	g_array_append_vals(words, head, G_N_ELEMENTS(head));
	g_array_append_vals(words, &attr, sizeof(attr) / sizeof(uint64_t));
	for (uint64_t day = 1; day <= days; day++)
		g_array_append_vals(
			words,
			FAKE_RECORD(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 1, 0, day * DAY), 4);
	close(open_file(&path, words->data, words->len * sizeof(uint64_t)));
	return path;
}

TEST(a_replay_ends_after_31_days)
{
	struct playback *playback = *state;
	g_autofree char *path = record_daily(40);
	char *inputs[] = { path, NULL };
	struct source *source;
	uint64_t samples = 0;
	GQueue slices;

	playback->settings.input = path;
	playback->settings.inputs = inputs;
	playback->settings.time.refresh = DAY;
	source = source_open(&playback->settings, NULL);
	unlink(path);
	assert_non_null(source);
	source->collector->schedule.slice = DAY; /* to spare the test millions of them */
	source->ops->run(source);
	slices = mailbox_take(&source->outbox);
	for (GList *link = slices.head; link; link = link->next)
		samples += slice_read_counts(link->data, 0).samples;
	assert_int_equal(samples, 32);
	g_queue_clear_full(&slices, (GDestroyNotify)slice_free);
	source_close(source);
	source_free(source);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_profile_may_have_no_frames),
		cmocka_unit_test(a_repeated_comment_keeps_its_text_once),
		PLAYBACK_TEST(a_replay_ends_after_31_days),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
