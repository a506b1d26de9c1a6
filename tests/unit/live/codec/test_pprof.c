/* Profiles of a made-up history, read back by protobuf-c. */
#define ZLIB_CONST
#include <zlib.h>

#include "live/codec/gzip.h"
#include "live/codec/pprof_builder.h"
#include "live/codec/profile.pb-c.h"
#include "live/cputime/cpu_time.h"
#include "live/query/call_tree.h"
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
	       (!*text || !memcmp(profile->strings[index].data, text, strlen(text)));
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

/* A sample's weight is the number of its innermost function, whose caller has the next. */
TEST(each_second_has_its_own_names_also_after_one_that_was_pruned)
{
	struct playback *playback = *state;
	struct run_info run = fake_run;
	struct run_status status = fake_status;
	struct event_info info = fake_event(&run, &status);
	struct pprof_builder *builder;
	g_autoptr(GBytes) plain = NULL;
	Pprof__Profile *profile;
	int64_t samples = 0;

	run.settings = &playback->settings;
	run.event_count = 1;
	builder = pprof_builder_new(&info, PPROF_SECONDS, NULL);
	playback_exec(playback, PID, "web");
	for (uint32_t second = 1; second <= 4; second++) {
		for (uint32_t leaf = 100 + 20 * second; leaf > 20 * second; leaf--)
			playback_sample(playback, PID, PID, leaf,
					PLAYBACK_STACK(leaf, leaf + 1, 0));
		playback_seal(playback, false);
		if (second == 2)
			pprof_builder_tree(builder)->limit = 150;
		pprof_builder_add(builder, playback->history, second * NSEC_PER_SEC, UINT64_MAX);
	}
	plain = pprof_builder_take(builder);
	assert_true(pprof_builder_shortened(builder) > 0);
	profile = unpack(gzip_pack(plain));
	for (size_t i = 0; i < profile->n_samples; i++) {
		const Pprof__Sample *sample = profile->samples[i];
		const Pprof__Line *leaf = profile->locations[sample->location_ids[0] - 1]->lines[0];
		g_autofree char *name = g_strdup_printf("web_%d", (int)sample->values[1]);

		assert_true(says(profile, profile->functions[leaf->function_id - 1]->name, name));
		samples += sample->values[0];
	}
	assert_int_equal(samples, 400);
	pprof__profile__free_unpacked(profile, NULL);
	pprof_builder_free(builder);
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

/* Pyroscope's default limits, and the checks that Parca makes of ids. */
static void assert_servers_take(const Pprof__Profile *profile, size_t size)
{
	assert_in_range(size, 1, 4 << 20);
	assert_in_range(profile->n_samples, 1, 16000);
	assert_true(says(profile, 0, ""));
	for (size_t i = 0; i < profile->n_mappings; i++)
		assert_int_equal(profile->mappings[i]->id, i + 1);
	for (size_t i = 0; i < profile->n_functions; i++)
		assert_int_equal(profile->functions[i]->id, i + 1);
	for (size_t i = 0; i < profile->n_locations; i++) {
		assert_int_equal(profile->locations[i]->id, i + 1);
		assert_in_range(profile->locations[i]->mapping_id, 0, profile->n_mappings);
	}
	for (size_t i = 0; i < profile->n_samples; i++) {
		const Pprof__Sample *sample = profile->samples[i];

		assert_int_equal(sample->n_values, profile->n_sample_types);
		assert_in_range(sample->n_labels, 0, 100);
		assert_in_range(sample->n_location_ids, 1, 1000);
		for (size_t call = 0; call < sample->n_location_ids; call++)
			assert_in_range(sample->location_ids[call], 1, profile->n_locations);
		for (size_t label = 0; label < sample->n_labels; label++)
			assert_in_range(sample->labels[label]->key, 1, profile->n_strings - 1);
	}
}

/* `owed` is each function's self. The profile must have all of it, or else none. */
static unsigned int count_merged(const Pprof__Profile *profile, int64_t (*owed)[PLAYBACK_FUNCTIONS],
				 int programs)
{
	g_autofree bool(*seen)[PLAYBACK_FUNCTIONS] = g_malloc0_n(programs, sizeof(*seen));
	unsigned int merged = 0;
	int64_t rare = 0;

	for (size_t i = 0; i < profile->n_samples; i++) {
		const Pprof__Sample *sample = profile->samples[i];
		uint64_t id =
			profile->locations[sample->location_ids[0] - 1]->lines[0]->function_id;
		const ProtobufCBinaryData *text =
			&profile->strings[profile->functions[id - 1]->name];
		g_autofree char *name = g_strndup((const char *)text->data, text->len);
		unsigned long program, function;
		char *end;

		if (!strcmp(name, NAME_RARE)) {
			rare += sample->values[1];
			continue;
		}
		program = strtoul(name + 1, &end, 10);
		function = strtoul(end + 1, NULL, 10);
		owed[program][function] -= sample->values[1];
		seen[program][function] = true;
	}
	for (int program = 0; program < programs; program++) {
		for (int function = 0; function < PLAYBACK_FUNCTIONS; function++) {
			assert_false(seen[program][function] && owed[program][function]);
			merged += owed[program][function] != 0;
			rare -= owed[program][function];
		}
	}
	assert_int_equal(rare, 0);
	return merged;
}

/* Serves random stacks, and returns how many functions have lost their self to [rare]. */
static unsigned int serve_random(struct playback *playback, int programs, int processes,
				 int samples, uint32_t depth)
{
	struct run_info run = fake_run;
	struct run_status status = fake_status;
	struct event_info info = fake_event(&run, &status);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autofree uint32_t *stack = g_new(uint32_t, depth);
	g_autofree int64_t(*owed)[PLAYBACK_FUNCTIONS] = g_malloc0_n(programs, sizeof(*owed));
	g_autoptr(GBytes) plain = NULL;
	struct pprof_builder *builder;
	Pprof__Profile *profile;
	unsigned int merged;

	run.settings = &playback->settings;
	run.event_count = 1;
	info.name = "sched:sched-switch";
	info.tells_cpu_time = info.cpu_time_measured = false;
	status.stacks = true;
	for (int i = 0; i < processes; i++) {
		g_autofree char *name = g_strdup_printf("p%d", i % programs);

		playback_exec(playback, PID + i, name);
	}
	for (int i = 0; i < samples; i++) {
		int process = g_rand_int_range(random, 0, processes);

		for (uint32_t call = 0; call < depth; call++)
			stack[call] =
				call < 4 ? (uint32_t)g_rand_int_range(random, 0, PLAYBACK_FUNCTIONS)
					 : call % PLAYBACK_FUNCTIONS;
		playback_sample(playback, PID + process, PID + process, 1, stack, depth);
		owed[process % programs][stack[0]]++;
	}
	playback_seal(playback, false);
	builder = pprof_builder_new(&info, PPROF_SUMMED, NULL);
	pprof_builder_fit_servers(builder);
	pprof_builder_add(builder, playback->history, 0, UINT64_MAX);
	plain = pprof_builder_take(builder);
	profile = pprof__profile__unpack(NULL, g_bytes_get_size(plain),
					 g_bytes_get_data(plain, NULL));
	assert_servers_take(profile, g_bytes_get_size(plain));
	assert_true(says(profile, profile->sample_types[1]->type, "sched_sched_switch"));
	assert_true(says(profile, profile->period_type->type, "sched_sched_switch"));

	merged = count_merged(profile, owed, programs);
	pprof__profile__free_unpacked(profile, NULL);
	pprof_builder_free(builder);
	return merged;
}

TEST(a_busy_host_is_served_with_exact_self)
{
	assert_int_equal(serve_random(*state, 8, 200, 30000, 4), 0);
}

TEST(deep_stacks_are_served_with_exact_self)
{
	assert_int_equal(serve_random(*state, 1, 1, 2500, 1100), 0);
}

TEST(of_too_many_functions_the_lightest_are_served_as_one)
{
	assert_in_range(serve_random(*state, 20, 20, 40000, 1), 1, 3000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PLAYBACK_TEST(each_checkpoint_is_a_whole_file_that_repeats_nothing),
		PLAYBACK_TEST(each_second_has_its_own_names_also_after_one_that_was_pruned),
		PLAYBACK_TEST(a_sum_marks_the_samples_from_before_stacks_began),
		PLAYBACK_TEST(cycles_at_a_frequency_make_a_cpu_profile),
		PLAYBACK_TEST(a_busy_host_is_served_with_exact_self),
		PLAYBACK_TEST(deep_stacks_are_served_with_exact_self),
		PLAYBACK_TEST(of_too_many_functions_the_lightest_are_served_as_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
