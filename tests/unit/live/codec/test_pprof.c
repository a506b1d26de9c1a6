/* Profiles of a made-up history, read back by protobuf-c. */
#define ZLIB_CONST
#include <zlib.h>

#include "live/codec/gzip.h"
#include "live/codec/pprof_builder.h"
#include "live/codec/profile.pb-c.h"
#include "live/cputime/cpu_time.h"
#include "mmap_ring/sampler.h"
#include "tests/unit/support/fake_results.h"
#include "tests/unit/support/playback.h"
#include "tests/unit/support/unit.h"

#define PID PLAYBACK_PID
#define PLAIN_MAX (1 << 16)

static Pprof__Profile *unpack(GBytes *file)
{
	g_autofree uint8_t *plain = g_malloc(PLAIN_MAX);
	z_stream stream = { .next_in = g_bytes_get_data(file, NULL),
			    .avail_in = g_bytes_get_size(file),
			    .next_out = plain,
			    .avail_out = PLAIN_MAX };

	inflateInit2(&stream, 16 + MAX_WBITS);
	assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
	inflateEnd(&stream);
	g_bytes_unref(file);
	return pprof__profile__unpack(NULL, stream.total_out, plain);
}

static bool says(const Pprof__Profile *profile, int64_t index, const char *text)
{
	return profile->strings[index].len == strlen(text) &&
	       !memcmp(profile->strings[index].data, text, strlen(text));
}

static int64_t label_of(const Pprof__Profile *profile, size_t sample, const char *key)
{
	for (size_t i = 0; i < profile->samples[sample]->n_labels; i++)
		if (says(profile, profile->samples[sample]->labels[i]->key, key))
			return profile->samples[sample]->labels[i]->number;
	return -1;
}

static bool has_text(const Pprof__Profile *profile, size_t sample, const char *text)
{
	for (size_t i = 0; i < profile->samples[sample]->n_labels; i++)
		if (says(profile, profile->samples[sample]->labels[i]->text, text))
			return true;
	return false;
}

TEST(each_checkpoint_is_a_whole_file_that_repeats_nothing)
{
	struct playback *playback = *state;
	struct run_info run = fake_run;
	struct run_status status = fake_status;
	struct event_info info = fake_event(&run, &status);
	struct gzip *gzip = gzip_new();
	struct pprof_builder *builder;
	uint64_t taken = 0;

	run.settings = &playback->settings;
	run.event_count = 1;
	builder = pprof_builder_new(&info, PPROF_SECONDS, NULL);
	playback_exec(playback, PID, "web");
	for (uint64_t second = 1; second <= 3; second++) {
		g_autoptr(GBytes) news = NULL;
		Pprof__Profile *profile;

		playback_sample(playback, PID, PID, second, PLAYBACK_STACK(1, 0));
		playback_seal(playback, false);
		pprof_builder_add(builder, playback->history, second * NSEC_PER_SEC, UINT64_MAX);
		news = pprof_builder_take(builder);
		assert_int_equal(pprof_builder_size(builder), taken += g_bytes_get_size(news));
		gzip_add(gzip, news);
		profile = unpack(gzip_checkpoint(gzip));
		assert_int_equal(profile->n_samples, second);
		assert_int_equal(profile->n_locations, 2);
		assert_int_equal(profile->locations[0]->address, 0);
		assert_int_equal(profile->duration_nanos, second * NSEC_PER_SEC);
		assert_int_equal(profile->samples[second - 1]->values[1], second);
		assert_int_equal(label_of(profile, second - 1, "time"),
				 PLAYBACK_WALL_TIME / 1000 + 1000 * second);
		pprof__profile__free_unpacked(profile, NULL);
	}
	pprof_builder_free(builder);
	gzip_free(gzip);
}

TEST(a_sum_marks_the_samples_from_before_stacks_began)
{
	struct playback *playback = *state;
	struct run_info run = fake_run;
	struct run_status status = fake_status;
	struct event_info info = fake_event(&run, &status);
	struct pprof_builder *builder;
	g_autoptr(GBytes) plain = NULL;
	Pprof__Profile *profile;
	struct slice *first;

	run.settings = &playback->settings;
	run.event_count = 1;
	status.stacks = true;
	playback_exec(playback, PID, "web");
	for (uint64_t weight = 1; weight <= 2; weight++) {
		playback_sample(playback, PID, PID, weight, PLAYBACK_STACK(1));
		playback_seal(playback, false);
	}
	first = history_seek(playback->history, 0)->data;
	g_array_index(first->by_epoch, struct epoch_samples, 0).flat = true;
	builder = pprof_builder_new(&info, PPROF_SUMMED, NULL);
	pprof_builder_add(builder, playback->history, 0, UINT64_MAX);
	plain = pprof_builder_take(builder);
	profile = unpack(gzip_pack(plain));
	assert_int_equal(profile->n_samples, 2);
	for (size_t i = 0; i < profile->n_samples; i++)
		assert_int_equal(has_text(profile, i, "truncated-not-taken"),
				 profile->samples[i]->values[1] == 1);
	pprof__profile__free_unpacked(profile, NULL);
	pprof_builder_free(builder);
}

TEST(cycles_at_a_frequency_make_a_cpu_profile)
{
	struct playback *playback = *state;
	struct run_info run = fake_run;
	struct run_status status = fake_status;
	struct event_info info = fake_event(&run, &status);
	g_autoptr(GBytes) plain = NULL;
	const struct sampled_event cycles = { "cycles:u", .frequency = 1000 };
	struct pprof_builder *builder;
	Pprof__Profile *profile;

	run.settings = &playback->settings;
	run.event_count = 1;
	info.name = cycles.name;
	info.weighs_time = false;
	info.tells_cpu_time = true;
	playback->collector->pipeline.cpu_time = cpu_time_new(
		&(struct sampling){ &cycles, .event_count = 1 }, NULL, &playback->settings,
		&playback->collector->tasks, NULL, playback->time);
	builder = pprof_builder_new(&info, PPROF_SUMMED, NULL);
	playback_exec(playback, PID, "web");
	playback_sample(playback, PID, PID, 3000, PLAYBACK_STACK(0));
	playback_sample(playback, PID, PID, 4000, PLAYBACK_STACK(0));
	playback_seal(playback, false);
	pprof_builder_add(builder, playback->history, 0, UINT64_MAX);
	plain = pprof_builder_take(builder);
	profile = unpack(gzip_pack(plain));

	assert_true(says(profile, profile->sample_types[1]->type, "cpu"));
	assert_true(says(profile, profile->sample_types[2]->type, "cycles:u"));
	assert_true(says(profile, profile->period_type->type, "cpu"));
	assert_int_equal(profile->period, NSEC_PER_MSEC);
	assert_memory_equal(profile->samples[0]->values,
			    ((int64_t[]){ 2, 2 * NSEC_PER_MSEC, 7000 }), 3 * sizeof(int64_t));
	pprof__profile__free_unpacked(profile, NULL);
	pprof_builder_free(builder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PLAYBACK_TEST(each_checkpoint_is_a_whole_file_that_repeats_nothing),
		PLAYBACK_TEST(a_sum_marks_the_samples_from_before_stacks_began),
		PLAYBACK_TEST(cycles_at_a_frequency_make_a_cpu_profile),

	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
