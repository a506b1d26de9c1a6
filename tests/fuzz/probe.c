/* The text of --probe. */
#include "symbols/probe/probe_spec.h"
#include "tests/fuzz/support/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	g_autoptr(GError) error = NULL;
	struct probe_spec *request = probe_spec_parse(text, &error);

	g_assert(!request != !error);
	if (!request)
		return;
	g_assert(request->function || request->file);
	g_assert(request->values->len <= PROBE_VALUES_MAX);
	probe_spec_free(request);
}
