/* The shapes of CPython's and PHP's tables, and a few functions with and without symbols. */
#include <stdint.h>

#define STATIC_FUNCTION(name, body)                   \
	__attribute__((noipa)) static void name(void) \
	{                                             \
		body;                                 \
	}

STATIC_FUNCTION(helper, )
STATIC_FUNCTION(sweep, helper())
STATIC_FUNCTION(method, helper())
STATIC_FUNCTION(slot, method())

const void *methods[8] = { "sort", method, (void *)1 };
const void *getsets[10] = { "size", slot, helper };
const void *module[8] = { [3] = "math", [6] = methods };
const void *type[52] = { [3] = "type", (void *)16, [6] = slot, [29] = methods, [31] = getsets };
const void *slots[6] = { (void *)64, methods, (void *)52, slot };
const void *spec[4] = { "re.Pattern", [3] = slots };
const void *slot_definition[4] = { "__add__", (void *)8, slot, helper };
const void *extension[18] = { (void *)((uint64_t)20220829 << 32 | 168), [4] = "standard", methods };

#define EXPORTED_FUNCTION(name, body) \
	void name(void);              \
	void name(void)               \
	{                             \
		body;                 \
	}

EXPORTED_FUNCTION(PyGC_Collect, sweep())
EXPORTED_FUNCTION(_PyEval_EvalFrameDefault, slot())
EXPORTED_FUNCTION(rb_iseq_eval, slot())
EXPORTED_FUNCTION(_start, helper())
