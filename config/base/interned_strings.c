/*
 * Makes interned GRefStrings safe to use on several threads. GLib 2.74 drops the last reference
 * before it locks its table, so another thread can find a string there that is being freed. The
 * Makefile has the linker send all calls of the two functions here.
 */
#include <glib.h>

#define WRAP(name)                                         \
	typeof(name) real_##name __asm__("__real_" #name); \
	typeof(name) locked_##name __asm__("__wrap_" #name) __attribute__((used))

WRAP(g_ref_string_new_intern);
WRAP(g_ref_string_release);

static GMutex lock;

char *locked_g_ref_string_new_intern(const char *text)
{
	char *string;

	g_mutex_lock(&lock);
	string = real_g_ref_string_new_intern(text);
	g_mutex_unlock(&lock);
	return string;
}

void locked_g_ref_string_release(char *string)
{
	g_mutex_lock(&lock);
	real_g_ref_string_release(string);
	g_mutex_unlock(&lock);
}
