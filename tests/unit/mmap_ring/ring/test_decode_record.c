/* The decoder: each kind of record, each field of a sample, and damaged bytes. */
#include <sys/sysmacros.h>

#include "mmap_ring/ring/decode_record.h"
#include "tests/unit/support/fake_ring.h"
#include "tests/unit/support/unit.h"

#define TRAILER PAIR(1, 2), 777
#define TEXT_ABC 0x636261
#define UNUSED 0xdeadbeef

static const struct perf_event_attr tracking = {
	.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
	.sample_id_all = 1,
	.ATTR_BUILD_ID = 1,
};

static const struct perf_event_attr everything = {
	.sample_type = (PERF_SAMPLE_WEIGHT_STRUCT << 1) - 1 - PERF_SAMPLE_WEIGHT,
	.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED,
	.branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX,
	.sample_regs_user = 0x5,
	.sample_regs_intr = 0x1,
	.sample_id_all = 1,
};

/* clang-format off */
static const uint64_t *const full_sample = FAKE_RECORD(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL,
	UNUSED, 0xf1, PAIR(10, 11), 777,	/* identifier, ip, task, time */
	0xda7a, UNUSED, UNUSED, PAIR(3, 0), 99,	/* address, two ids, cpu, period */
	2, UNUSED, 1, 1, 2, 2,			/* a group of two counts */
	5, PERF_CONTEXT_KERNEL, 0xf1, 0xf2, PERF_CONTEXT_USER, 0xa1,
	PAIR(12, TEXT_ABC), UNUSED,		/* raw */
	1, UNUSED, 0xb1, 0xb2, UNUSED,		/* one branch, after an index */
	PERF_SAMPLE_REGS_ABI_32, 0xb0, 0xb2,
	16, TEXT_ABC, UNUSED, 8,		/* a stack, half filled */
	PAIR(30, UNUSED), 0x5c, UNUSED,		/* weight, data source, transaction */
	PERF_SAMPLE_REGS_ABI_64, UNUSED,
	UNUSED, UNUSED, UNUSED, UNUSED,		/* physical address, cgroup, two page sizes */
	8, UNUSED);				/* aux */
/* clang-format on */

static enum decoded decode(const struct perf_event_attr *attr, const uint64_t *words,
			   struct record *record)
{
	struct record_layout layout = decode_layout(attr, 4);

	*record = (struct record){ 0 };
	return decode_record(&layout, words, words[0] >> 48, record);
}

static struct record decode_well(const struct perf_event_attr *attr, const uint64_t *words)
{
	struct record_layout layout = decode_layout(attr, 4);
	struct perf_event_header header;
	struct record record;

	memcpy(&header, words, sizeof(header));
	assert_int_equal(decode(attr, words, &record), DECODED_RECORD);
	if (attr->sample_type & PERF_SAMPLE_TIME)
		assert_int_equal(words[decode_time_offset(&layout, &header, words) / 8],
				 record.time);
	return record;
}

TEST(a_sample_with_every_field)
{
	struct record record = decode_well(&everything, full_sample);
	const struct sample_record *sample = &record.sample;

	assert_int_equal(record.kind, RECORD_SAMPLE);
	assert_true(record.pid == 10 && record.tid == 11 && record.cpu == 3 && record.time == 777);
	assert_true(sample->ip == 0xf1 && sample->weight == 99 && sample->ticks == 1);
	assert_int_equal(sample->mode, SAMPLE_KERNEL);
	assert_int_equal(sample->kernel_chain.count, 2);
	assert_int_equal(sample->kernel_chain.addresses[1], 0xf2);
	assert_int_equal(sample->user_chain.count, 1);
	assert_int_equal(sample->user_chain.addresses[0], 0xa1);
	assert_true(sample->compat && !sample->chain_cut);
	assert_int_equal(sample->registers[1], 0xb2);
	assert_string_equal((const char *)sample->stack, "abc");
	assert_true(sample->stack_size == 8 && sample->stack_room == 16);
	assert_true(sample->address == 0xda7a && sample->data_source == 0x5c);
	assert_true(sample->latency == 30 && sample->raw_size == 12 && sample->branch_count == 1);
	assert_string_equal((const char *)sample->raw, "abc");
	assert_true(sample->branches->from == 0xb1 && sample->branches->to == 0xb2);
}

TEST(only_a_switch_on_a_whole_cpu_names_the_other_task)
{
	uint16_t preempted = PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	struct record record = decode_well(&tracking, FAKE_RECORD(PERF_RECORD_SWITCH, 0, TRAILER));

	assert_true(record.kind == RECORD_SWITCH && record.tid == 2 && !record.switched.out);
	assert_int_equal(record.switched.other_pid, -1);
	record = decode_well(&tracking, FAKE_RECORD(PERF_RECORD_SWITCH_CPU_WIDE, preempted,
						    PAIR(8, 9), TRAILER));
	assert_true(record.switched.out && record.switched.preempted && record.tid == 2);
	assert_true(record.switched.other_pid == 8 && record.switched.other_tid == 9);
}

TEST(a_kernel_thread_has_no_registers_and_no_stack)
{
	struct perf_event_attr attr = {
		.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = 0xff,
	};
	struct record record = decode_well(&attr, FAKE_RECORD(PERF_RECORD_SAMPLE, 0, 0, 0));

	assert_null(record.sample.registers);
	assert_int_equal(record.sample.stack_size, 0);
	assert_int_equal(
		decode(&attr, FAKE_RECORD(PERF_RECORD_SAMPLE, 0, 0, 8, UNUSED, 16), &record),
		DECODED_MALFORMED);
}

TEST(a_chain_at_the_limit_is_cut_whatever_user_code_put_in_it)
{
	struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_CALLCHAIN };
	struct record record = decode_well(
		&attr, FAKE_RECORD(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 5, PERF_CONTEXT_USER,
				   0xa1, PERF_CONTEXT_KERNEL, 0xf1, 0xf2));

	assert_int_equal(record.sample.kernel_chain.count, 0);
	assert_int_equal(record.sample.user_chain.count, 4);
	assert_true(record.sample.chain_cut);
}

TEST(a_mapping_has_a_build_id_or_an_inode)
{
	const uint64_t *words =
		FAKE_RECORD(PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID, PAIR(10, 11), 0x1000,
			    0x2000, 0x3000, PAIR(20, 0xab), 42, 7, UNUSED, TEXT_ABC, TRAILER);
	struct perf_event_attr without = tracking;
	struct record record = decode_well(&tracking, words);

	assert_true(record.kind == RECORD_MMAP && record.pid == 10 && record.time == 777);
	assert_true(record.mmap.start == 0x1000 && record.mmap.length == 0x2000);
	assert_int_equal(record.mmap.offset, 0x3000);
	assert_string_equal(record.mmap.path, "abc");
	assert_true(record.mmap.build_id_size == 20 && record.mmap.build_id[0] == 0xab);
	assert_int_equal(record.mmap.inode, 0);

	without.build_id = 0;
	record = decode_well(&without, words);
	assert_int_equal(record.mmap.build_id_size, 0);
	assert_int_equal(record.mmap.device, makedev(20, 0xab));
	assert_true(record.mmap.inode == 42 && record.mmap.inode_generation == 7);
}

TEST(task_records_are_about_the_task_not_the_trailer)
{
	struct record record = decode_well(&tracking, FAKE_RECORD(PERF_RECORD_FORK, 0, PAIR(10, 1),
								  PAIR(11, 2), 776, TRAILER));

	assert_true(record.kind == RECORD_FORK && record.pid == 10 && record.tid == 11);
	assert_true(record.fork.parent_pid == 1 && record.fork.parent_tid == 2);

	record = decode_well(&everything,
			     FAKE_RECORD(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, PAIR(10, 11),
					 TEXT_ABC, TRAILER, UNUSED, UNUSED, PAIR(3, 0), UNUSED));
	assert_true(record.kind == RECORD_COMM && record.comm.exec && record.tid == 11);
	assert_true(record.time == 777 && record.cpu == 3);
}

TEST(a_name_must_end_before_the_trailer)
{
	struct record record;

	assert_int_equal(decode(&tracking,
				FAKE_RECORD(PERF_RECORD_COMM, 0, PAIR(1, 1), UINT64_MAX, TRAILER),
				&record),
			 DECODED_MALFORMED);
}

TEST(every_shortened_sample_is_malformed)
{
	for (size_t size = 8; size < full_sample[0] >> 48; size += 8) {
		g_autofree uint64_t *words = g_memdup2(full_sample, size);
		struct record record;

		words[0] = HEADER(PERF_RECORD_SAMPLE, 0, size);
		assert_int_equal(decode(&everything, words, &record), DECODED_MALFORMED);
	}
}

static void assert_inside(const void *part, size_t part_size, const void *whole, size_t size)
{
	if (part_size)
		assert_in_range((uintptr_t)part, (uintptr_t)whole,
				(uintptr_t)whole + size - part_size);
}

TEST(damage_never_leads_outside_the_record)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	size_t size = full_sample[0] >> 48;

	for (int round = 0; round < 100000; round++) {
		g_autofree uint64_t *words = g_memdup2(full_sample, size);
		uint64_t junk = g_rand_int_range(random, -600, 60);
		struct record record;
		struct sample_record *sample = &record.sample;

		words[g_rand_int_range(random, 1, size / 8)] =
			junk << g_rand_int_range(random, 0, 2) * 58;
		if (round % 2)
			words[0] = HEADER(g_rand_int_range(random, 0, 25),
					  g_rand_int(random) & 0xffff, size);
		if (decode(&everything, words, &record) != DECODED_RECORD)
			continue;
		if (record.kind == RECORD_MMAP)
			assert_inside(record.mmap.path, strlen(record.mmap.path) + 1, words, size);
		if (record.kind != RECORD_SAMPLE)
			continue;
		assert_inside(sample->stack, sample->stack_size, words, size);
		assert_inside(sample->user_chain.addresses, sample->user_chain.count * 8, words,
			      size);
		assert_inside(sample->kernel_chain.addresses, sample->kernel_chain.count * 8, words,
			      size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sample_with_every_field),
		cmocka_unit_test(only_a_switch_on_a_whole_cpu_names_the_other_task),
		cmocka_unit_test(a_kernel_thread_has_no_registers_and_no_stack),
		cmocka_unit_test(a_chain_at_the_limit_is_cut_whatever_user_code_put_in_it),
		cmocka_unit_test(a_mapping_has_a_build_id_or_an_inode),
		cmocka_unit_test(task_records_are_about_the_task_not_the_trailer),
		cmocka_unit_test(a_name_must_end_before_the_trailer),
		cmocka_unit_test(every_shortened_sample_is_malformed),
		cmocka_unit_test(damage_never_leads_outside_the_record),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
