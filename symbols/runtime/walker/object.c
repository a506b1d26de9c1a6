#include "symbols/runtime/walker/object.h"

#include "symbols/runtime/walker/languages.h"

__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"walkers_start: .incbin \"" WALKERS_OBJECT "\"\n"
	"walkers_end:\n"
	".popsection");

extern const char walkers_start[] __attribute__((visibility("hidden")));
extern const char walkers_end[] __attribute__((visibility("hidden")));

GBytes *walker_object(void)
{
	return g_bytes_new_static(walkers_start, (uintptr_t)walkers_end - (uintptr_t)walkers_start);
}

#define PROGRAM_NAME(language, prefix) [language] = "ktop_" #prefix,

const char *walker_program_name(enum walker_language language)
{
	static const char *const names[WALKER_LANGUAGES] = { FOR_EACH_WALKER(PROGRAM_NAME) };

	return names[language];
}
