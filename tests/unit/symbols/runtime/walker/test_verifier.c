/* The running kernel accepts each walker. G_MESSAGES_DEBUG=all shows what its verifier said. */
#include <unistd.h>

#include "config/base/capability.h"
#include "mmap_ring/bpf/sample_program.h"
#include "symbols/runtime/walker/object.h"
#include "tests/unit/support/unit.h"

static void load(struct sample_program *program, enum walker_language language)
{
	const char *name = walker_program_name(language);
	GError *error = NULL;

	if (name && !sample_program_load_handler(program, language, name, &error))
		fail_msg("%s %s", name, error->message);
}

static void assert_loads_stub(const struct sample_program *program, bool marks)
{
	int fd = sample_program_load_stub(program, 0, marks);

	assert_true(fd >= 0);
	close(fd);
}

TEST(test_every_walker_loads)
{
	struct sample_program *program;
	GError *error = NULL;
	GBytes *object, *threads;

	if (!has_capability(CAP_SYS_ADMIN))
		skip();
	object = walker_object();
	program = sample_program_load(object, &error);
	if (!program)
		fail_msg("%s", error->message);
	for (int language = 0; language < WALKER_LANGUAGES; language++)
		load(program, language);
	assert_loads_stub(program, false);
	assert_loads_stub(program, true);
	threads = sample_program_iterate(program);
	assert_non_null(threads);
	assert_int_equal(g_bytes_get_size(threads), 0);
	g_bytes_unref(threads);
	sample_program_free(program);
	g_bytes_unref(object);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_every_walker_loads) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
