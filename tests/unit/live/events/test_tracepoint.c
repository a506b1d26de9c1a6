/* Made-up formats and records, through the collector to the values of their keys. */
#include <fcntl.h>
#include <stdio.h>

#include "live/events/event_decoders.h"
#include "live/events/tracepoint/syscall_names.h"
#include "symbols/core/image.h"
#include "tests/unit/support/playback.h"
#include "tests/unit/support/unit.h"

#define FIELD(declaration, offset, size, sign) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #sign ";\n"

struct parcel {
	uint64_t common;
	int16_t tilt;
	uint16_t marks;
	int32_t pid;
	char label[8];
	uint32_t note;
	uint32_t count;
	uint64_t sender;
	uint32_t sizes[2];
	char tail[8];
};

/* clang-format off */
static const char parcel_fields[] =
	FIELD("short tilt", 8, 2, 1)
	FIELD("u16 marks", 10, 2, 0)
	FIELD("pid_t pid", 12, 4, 1)
	FIELD("char label[8]", 16, 8, 0)
	FIELD("__data_loc char[] note", 24, 4, 0)
	FIELD("u32 count", 28, 4, 0)
	FIELD("void * sender", 32, 8, 0)
	FIELD("u32 sizes[2]", 40, 8, 0);
/* clang-format on */

static const struct parcel parcel = {
	.tilt = -3,
	.marks = 5,
	.pid = 77,
	.label = "box\0junk",
	.note = 8 << 16 | offsetof(struct parcel, tail),
	.sender = 0x1234,
	.sizes = { 10, 255 },
	.tail = "glass\0zz",
};

struct opened_event {
	struct playback *playback;
	struct event_decoders *decoders;
};

static struct opened_event open_event(void **state, const char *name, const char *fields,
				      const char *statement)
{
	struct playback *playback = *state;
	g_autofree char *format =
		g_strdup_printf("name: %s\nID: 7\nformat:\n" FIELD("unsigned short common_type", 0,
								   2, 0) "\n%s\nprint fmt: %s\n",
				name, fields, statement);
	g_autofree char *full_name = g_strconcat("post:", name, NULL);
	struct sampled_event event = { full_name, .decoder = DECODER_TRACEPOINT, .format = format };
	struct event_decoders *decoders = event_decoders_open(&event, 1, &playback->settings, NULL);

	assert_non_null(decoders);
	event_decoders_attach(decoders, &playback->collector->pipeline);
	playback_exec(playback, PLAYBACK_PID, "post");
	return (struct opened_event){ playback, decoders };
}

static void close_event(struct opened_event *opened)
{
	opened->playback->collector->pipeline.decode = NULL;
	event_decoders_close(opened->decoders);
}

#define opened_auto __attribute__((cleanup(close_event))) struct opened_event

static void keep(const struct opened_event *opened, const char *key)
{
	event_decoders_keep(opened->decoders, &(struct sort_order){ .payloads = { key } });
}

static const struct epoch *epoch_of(const struct opened_event *opened)
{
	return opened->playback->collector->pipeline.interner.epoch;
}

/* The newest payload. The record is a block of its own, so that ASan sees a read past it. */
static const struct payload *hit(const struct opened_event *opened, const void *raw, uint32_t size)
{
	g_autofree uint8_t *copy = g_memdup2(raw, size);
	struct record record = {
		.pid = PLAYBACK_PID,
		.tid = PLAYBACK_PID,
		.sample = { PLAYBACK_BASE, 1, 1, .raw = copy, .raw_size = size },
	};

	playback_record(opened->playback, record);
	return epoch_of(opened)->payloads[epoch_of(opened)->fill.payloads - 1];
}

static char *value_of(const struct opened_event *opened, const struct payload *payload,
		      const char *key)
{
	return event_decoders_value(opened->decoders, payload, key,
				    &opened->playback->history->cache);
}

static void expect_text(char *value, const char *wanted)
{
	assert_string_equal(value, wanted);
	g_ref_string_release(value);
}

static void expect(const struct opened_event *opened, const struct payload *payload,
		   const char *key, const char *wanted)
{
	expect_text(value_of(opened, payload, key), wanted);
}

static char *parcel_value(void **state, const char *statement, const char *key)
{
	opened_auto opened = open_event(state, "parcel", parcel_fields, statement);

	keep(&opened, key);
	playback_seal(opened.playback, false);
	interner_next_epoch(&opened.playback->collector->pipeline.interner);
	return value_of(&opened, hit(&opened, &parcel, sizeof(parcel)), key);
}

static void fields_print_as_the_format_says(void **state)
{
	static const char *const cases[][3] = {
		{ "\"%d\", REC->tilt", "tilt", "-3" },
		{ "\"%d\", REC->tilt", "marks", "5" },
		{ "\"at %04x\", REC->marks", "marks", "0x0005" },
		{ "\"%s\", __print_flags(REC->marks, \"|\", {1, \"UP\"}, {4, \"DRY\"})", "marks",
		  "UP|DRY" },
		{ "\"%d [way=%s]\", REC->tilt, __print_symbolic(REC->tilt, {-3, \"LEFT, a bit\"})",
		  "tilt", "LEFT, a bit" },
		{ "\"%d:%d\", REC->marks >> 2, REC->marks & 3", "marks", "1:1" },
		{ "\"twice=%d\", REC->marks * 2", "marks", "5" },
		{ "\"%s\", REC->label", "label", "box" },
		{ "\"%s\", __print_hex(REC->label, 5)", "label", "62 6f 78 00 6a" },
		{ "\"%s\", __get_str(note)", "note", "glass" },
		{ "\"%d\", REC->pid", "field.pid", "77" },
		{ "\"%d\", REC->pid", "parcel.pid", "77" },
		{ "\"%d\", REC->pid", "post:parcel.tilt", "-3" },
		{ "\"%d\", REC->pid", "letter.tilt", NAME_NO_VALUE },
		{ "\"\"", "sizes", "{0xa,0xff}" },
		{ "\"%pS\", REC->sender", "sender", "0x1234" },
		{ "\"%s 100%% %c %*d\", __get_str(note), REC->marks ? 'Y' : 'N', 3, REC->pid",
		  "trace", "glass 100% Y  77" },
		{ "\"%u\", REC->count ? 9 / REC->count : 0", "trace", "0" },
		{ "\"%s%s\", __get_str(note)[0] ? \" \" : \"\", __get_str(note)", "note", "glass" },
		{ "\"%-5s|\", __print_symbolic(REC->marks, { 5, \"A\" \"B\" })", "trace",
		  "AB   |" },
		{ "\"%s\", __print_flags(REC->marks, \"|\", { 1 << UNKNOWN, \"A\" }, { 4, \"C\" })",
		  "marks", "C|0x1" },
		{ "\"%s\", __print_flags(1ULL << 63 | 2, \"|\", { 2, \"B\" }, { 1ULL << 63, \"Z\" })",
		  "trace", "B|Z" },
		{ "\"<%.*s>\", REC->count, REC->count ? __get_str(note) : ((void *)0)", "trace",
		  "<>" },
		{ "\"%pU\", REC->sizes", "trace", "{0xa,0xff}" },
		{ "\"%pI4 %pM\", REC->sizes, REC->label", "trace", "10.0.0.0 62:6f:78:00:6a:75" },
		{ "\"%s %s\", __get_cpumask(sizes), __get_bitmask(sizes)", "trace",
		  "1,3,32-39 000000ff,0000000a" },
		{ "\"%s\", __print_array(REC->sizes, 8 / sizeof(u32), 4)", "trace", "10 255" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		expect_text(parcel_value(state, cases[i][0], cases[i][1]), cases[i][2]);
}

/* The compiler is the oracle. */
#define REC                     \
	(&(struct {             \
		uint16_t marks; \
		int16_t tilt;   \
		uint32_t count; \
	}){ 5, -3, 0 })
#define AS_IN_C(expression)                          \
	{                                            \
		"\"%d\", " #expression, (expression) \
	}

static void operators_and_types_work_as_in_c(void **state)
{
	const struct {
		const char *statement;
		int value;
	} cases[] = {
		AS_IN_C(REC->marks ^ 3),
		AS_IN_C(REC->tilt / 2),
		AS_IN_C(REC->tilt % 2),
		AS_IN_C(REC->tilt >> 1),
		AS_IN_C(REC->tilt < 0),
		AS_IN_C((REC->count - 1) / 2),
		AS_IN_C((REC->count - 1L) / 2),
		AS_IN_C(REC->count - 1 == 0xffffffff),
		AS_IN_C((unsigned char)REC->tilt),
		AS_IN_C((signed char)(REC->marks << 5)),
		AS_IN_C((unsigned short int)REC->tilt + (bool)REC->marks),
		AS_IN_C(sizeof(short) + 'a'),
		AS_IN_C(REC->count && 1 / REC->count),
		AS_IN_C(REC->marks - 2 - 1),
		AS_IN_C(REC->marks / 2 * 5),
		AS_IN_C(REC->marks % 3 % 3),
		AS_IN_C(REC->marks >> 1 << 1),
		AS_IN_C(2 * (REC->marks + 1)),
		AS_IN_C(REC->marks & (2 | 4)),
		AS_IN_C(REC->marks - 2 * 2 - 1),
		AS_IN_C(3 * -REC->marks + 1),
		AS_IN_C(!(REC->marks & 2)),
		AS_IN_C(-(REC->marks | 2)),
		AS_IN_C(!!((unsigned long)REC->marks >= (unsigned long)-4095)),
		AS_IN_C(REC->marks == 2 + 3 && REC->marks),
		AS_IN_C(REC->marks < 2 && REC->marks == 5 ? 7 : 8),
		AS_IN_C(REC->marks ? 1 : 2 + 4),
		AS_IN_C(!REC->marks	 ? 1
			: REC->marks > 4 ? 3
					 : 4),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *value = g_strdup_printf("%d", cases[i].value);

		expect_text(parcel_value(state, cases[i].statement, "trace"), value);
	}
}

static void what_cannot_be_told_falls_back_in_silence(void **state)
{
	static const char *const statements[] = {
		"\"%u\", weigh(REC->marks)",
		"\"%lu\", jiffies - REC->marks",
		"\"%u\", REC->marks / REC->count",
		"\"%u\", 1 / 0",
		"\"%lu\", (jiffies) - REC->marks",
		"\"%ld\", (-9223372036854775807L - 1) / -1",
		"\"%u\", 1 << REC->pid",
		"\"%p\", (struct page *)0x1000 + REC->marks",
		"\"%u\", sizeof(struct page)",
		"\"%u\", REC->sizes[2]",
		"\"%99999u\", REC->marks + 1",
		"\"%s\", __print_hex(__print_hex(REC->sizes, 8), 8)",
		"\"%u\", REC->sizes[REC->pid << 20]",
		"\"%s\", __print_hex(REC->sizes, REC->pid << 20)",
		"\"%u\", REC->absent",
		"\"%u %u\", REC->marks",
		"\"%n\", REC->marks",
		"\"%u\", (REC->marks",
		"\"open",
		"\"%pS\", REC->sizes[8];\toffset:16;\ts",
		"\"%u\", (REC)->marks",
	};
	char *printed[G_N_ELEMENTS(statements)];
	g_autofree char *path = NULL, *noise = NULL;
	int file = g_file_open_tmp(NULL, &path, NULL), saved = dup(STDERR_FILENO);

	dup2(file, STDERR_FILENO);
	for (size_t i = 0; i < G_N_ELEMENTS(statements); i++)
		printed[i] = parcel_value(state, statements[i], "trace");
	dup2(saved, STDERR_FILENO);
	close(saved);
	close(file);
	assert_true(g_file_get_contents(path, &noise, NULL, NULL));
	unlink(path);
	assert_string_equal(noise, "");
	for (size_t i = 0; i < G_N_ELEMENTS(statements); i++)
		expect_text(printed[i], "tilt=-3 marks=5 pid=77 label=box note=glass count=0 "
					"sender=0x1234 sizes={0xa,0xff}");
}

static void a_deep_expression_is_refused(void **state)
{
	static const char *const repeated[] = { "(", "-", "1+", "1?1:", "(int)", "{", "f(" };

	for (size_t i = 0; i < G_N_ELEMENTS(repeated); i++) {
		g_autoptr(GString) statement = g_string_new("\"%d\", ");
		char *value;

		for (int n = 0; n < 40000; n++)
			g_string_append(statement, repeated[i]);
		g_string_append_c(statement, '1');
		for (int n = 0;
		     strpbrk(repeated[i], "({") && !strchr(repeated[i], ')') && n < 40000; n++)
			g_string_append_c(statement, *repeated[i] == '{' ? '}' : ')');
		value = parcel_value(state, statement->str, "trace");
		assert_true(g_str_has_prefix(value, "tilt=-3 "));
		g_ref_string_release(value);
	}
}

static void a_damaged_field_costs_no_other(void **state)
{
	opened_auto opened =
		open_event(state, "card",
			   FIELD("char[\1] crashes", 8, 4, 0) FIELD("char[\377] too", 8, 4, 0)
				   FIELD("nameless", 8, 4, 0) FIELD("u8 far", 70000, 1, 0)
					   FIELD("u8 sound", 8, 1, 0),
			   "\"%n\"");

	keep(&opened, "trace");
	expect(&opened, hit(&opened, "--------\7", 9), "trace", "sound=7");
}

/* Older kernels leave an array's length as it is in the source. */
static void every_form_of_array_is_a_field(void **state)
{
	/* clang-format off */
	opened_auto opened = open_event(state, "card",
		FIELD("char comm[TASK_COMM_LEN]", 8, 2, 1)
		FIELD("__u8 saddr[sizeof(struct sockaddr_in6)]", 8, 2, 0)
		FIELD("u16 pair[(32 >> 1) / 4 - 2]", 8, 4, 0)
		FIELD("__data_loc char[][2] argv", 8, 8, 1)
		FIELD("const void*next", 8, 8, 0), "\"%n\"");
	/* clang-format on */

	keep(&opened, "trace");
	expect(&opened, hit(&opened, "--------a\0\2\0\0\0\0", 16), "trace",
	       "comm=a saddr=61 00 pair={0x61,0x2} "
	       "argv=61 00 02 00 00 00 00 00 next=0x20061");
}

static void equal_values_make_one_payload(void **state)
{
	opened_auto opened = open_event(state, "parcel", parcel_fields, "\"%s\", REC->label");
	struct parcel other = parcel;
	const struct payload *first;

	keep(&opened, "label");
	keep(&opened, "note");
	first = hit(&opened, &parcel, sizeof(parcel));
	other.label[6] = other.count = 1;
	other.note = 6 << 16 | (offsetof(struct parcel, tail) + 1);
	memcpy(other.tail, "-glass", sizeof("-glass"));
	assert_ptr_equal(hit(&opened, &other, sizeof(other)), first);
}

static void a_key_is_kept_from_when_it_is_asked_for(void **state)
{
	opened_auto opened = open_event(state, "parcel", parcel_fields, "\"%d\", REC->tilt");
	const struct payload *bare = hit(&opened, &parcel, sizeof(parcel)), *tilted;

	keep(&opened, "tilt");
	tilted = hit(&opened, &parcel, sizeof(parcel));
	keep(&opened, "trace");
	expect(&opened, hit(&opened, &parcel, sizeof(parcel)), "trace", "-3");
	expect(&opened, bare, "tilt", NAME_NOT_KEPT);
	expect(&opened, tilted, "tilt", "-3");
	expect(&opened, tilted, "marks", NAME_NOT_KEPT);
	expect(&opened, tilted, "trace", NAME_NOT_KEPT);
}

static void nothing_is_read_past_the_record(void **state)
{
	opened_auto opened = open_event(state, "parcel", parcel_fields, "\"%s\", __get_str(note)");

	keep(&opened, "trace");
	for (uint32_t size = 0; size < sizeof(parcel); size++) {
		const struct payload *payload = hit(&opened, &parcel, size);

		expect(&opened, payload, "note", NAME_NO_VALUE);
		expect(&opened, payload, "pid", NAME_NO_VALUE);
		expect(&opened, payload, "field.pid", size < 16 ? NAME_NO_VALUE : "77");
	}
}

static void a_relative_location_counts_from_its_end(void **state)
{
	opened_auto opened = open_event(state, "card", FIELD("__rel_loc char[] text", 8, 4, 0),
					"\"<%s>\", __get_rel_str(text)");

	keep(&opened, "text");
	expect(&opened, hit(&opened, "--------\2\0\3\0..hi", 17), "trace", "<hi>");
}

static void a_probe_names_user_addresses(void **state)
{
	opened_auto opened = open_event(state, "back",
					FIELD("unsigned long __probe_func", 8, 8, 0)
						FIELD("unsigned long __probe_ret_ip", 16, 8, 0),
					"\"(%lx <- %lx)\", REC->__probe_func, REC->__probe_ret_ip");
	const uint64_t raw[] = { 0, PLAYBACK_BASE + 3 * 64, PLAYBACK_BASE + 5 * 64 + 9 };

	keep(&opened, "trace");
	expect(&opened, hit(&opened, raw, sizeof(raw)), "trace", "(post_3 <- post_5+0x9)");
}

static void a_kernel_address_is_named_late_by_its_own_module(void **state)
{
	opened_auto opened = open_event(state, "call", FIELD("void * site", 8, 8, 0),
					"\"%pS %ps\", REC->site, REC->site");
	const uint64_t start = 0xffffffffc0001000, raw[] = { 0, start + 0x18 };
	struct module *module = module_new(MODULE_KERNEL, "[post]");
	struct symtab_builder *draft = symtab_builder_new();
	struct payload payload;

	keep(&opened, "site");
	payload = *hit(&opened, raw, sizeof(raw));
	payload.frames[0] = (struct frame){ module, raw[1] };
	expect(&opened, &payload, "trace", "0xffffffffc0001018 0xffffffffc0001018");
	symtab_builder_add(draft, start, 0x40, "deliver", strlen("deliver"), 0);
	module->image = image_new(NULL);
	image_publish_symtab(module->image, symtab_finish(draft));
	expect(&opened, &payload, "trace", "deliver+0x18 deliver");
	module_unref(module);
}

static void system_calls_and_requests_have_names(void **state G_GNUC_UNUSED)
{
	g_autoptr(GString) text = g_string_new(NULL);
	const uint32_t requests[] = { 0x5401, 0x7801, 0x40047802, 0xc0100003, 0x00047804 };

	assert_string_equal(syscall_name(1, SYSCALL_NATIVE), "write");
	assert_string_equal(syscall_name(1, SYSCALL_COMPAT), "exit");
	assert_null(syscall_name(1, SYSCALL_UNKNOWN));
	assert_null(syscall_name(-1, SYSCALL_NATIVE));
	for (size_t i = 0; i < G_N_ELEMENTS(requests); i++)
		ioctl_name_append(g_string_append_c(text, ' '), requests[i]);
	assert_string_equal(text->str,
			    " TCGETS _IO('x', 0x1) _IOW('x', 0x2, 4) _IOWR(0x0, 0x3, 16) 0x47804");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PLAYBACK_TEST(fields_print_as_the_format_says),
		PLAYBACK_TEST(operators_and_types_work_as_in_c),
		PLAYBACK_TEST(what_cannot_be_told_falls_back_in_silence),
		PLAYBACK_TEST(a_deep_expression_is_refused),
		PLAYBACK_TEST(a_damaged_field_costs_no_other),
		PLAYBACK_TEST(every_form_of_array_is_a_field),
		PLAYBACK_TEST(equal_values_make_one_payload),
		PLAYBACK_TEST(a_key_is_kept_from_when_it_is_asked_for),
		PLAYBACK_TEST(nothing_is_read_past_the_record),
		PLAYBACK_TEST(a_relative_location_counts_from_its_end),
		PLAYBACK_TEST(a_probe_names_user_addresses),
		PLAYBACK_TEST(a_kernel_address_is_named_late_by_its_own_module),
		cmocka_unit_test(system_calls_and_requests_have_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
