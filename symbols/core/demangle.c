#include "symbols/core/demangle.h"

#include <glib.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

/* Debian gives libiberty's headers a folder, and Fedora does not. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "config/base/clock.h"

/* The demangler keeps about 100 bytes of stack for each byte of a name. */
#define RAW_MAX 8192
/* Substitutions let 200 bytes stand for gigabytes. */
#define PLAIN_MAX 16384

/* It also reserves up to 64 bytes of stack for each pair of a template and a reference. */
#define PAIRS_MAX 65536
/*
 * Its search for a parameter pack prints nothing, and can take twice as long with each
 * substitution.
 */
#define HARMLESS_SUBSTITUTIONS 10
#define SEARCH_TIME_MAX (5 * NSEC_PER_MSEC)

#define PLT_SUFFIX "@plt"

typedef int demangler(const char *raw, int options, demangle_callbackref emit, void *context);

struct output {
	sigjmp_buf give_up;
	size_t length;
	char text[PLAIN_MAX + 1];
};

static void collect(const char *text, size_t length, void *context)
{
	struct output *output = context;

	/* The callback demanglers allocate only on the stack, so a longjmp leaks nothing. */
	if (output->length + length > PLAIN_MAX)
		siglongjmp(output->give_up, 1);
	memcpy(output->text + output->length, text, length);
	output->length += length;
	output->text[output->length] = 0;
}

static bool run(demangler *convert, const char *raw, int options, struct output *output)
{
	output->length = 0;
	output->text[0] = 0;
	if (sigsetjmp(output->give_up, false))
		return false;
	return convert(raw, options, collect, output);
}

static void time_is_up(int number G_GNUC_UNUSED, siginfo_t *info, void *context G_GNUC_UNUSED)
{
	if (info->si_code == SI_TIMER)
		siglongjmp(((struct output *)info->si_value.sival_ptr)->give_up, 1);
}

/* The timer runs only while there is a frame to jump to. */
static bool run_until(timer_t timer, const char *raw, int options, struct output *output)
{
	struct itimerspec limit = { .it_value = clock_timespec(SEARCH_TIME_MAX) };
	volatile bool done = false;

	output->length = 0;
	output->text[0] = 0;
	if (!sigsetjmp(output->give_up, true) && !timer_settime(timer, 0, &limit, NULL))
		done = cplus_demangle_v3_callback(raw, options, collect, output);
	timer_delete(timer);
	return done;
}

static bool run_timed(const char *raw, int options, struct output *output)
{
	const struct sigaction action = { .sa_sigaction = time_is_up, .sa_flags = SA_SIGINFO };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = SIGVTALRM,
				  .sigev_value.sival_ptr = output };
	timer_t timer;

	event._sigev_un._tid = gettid();
	return !sigaction(SIGVTALRM, &action, NULL) &&
	       !timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) &&
	       run_until(timer, raw, options, output);
}

static bool run_cplusplus(const char *raw, int options, struct output *output)
{
	size_t templates = 0, references = 0, substitutions = 0;

	for (const char *next = raw; *next; next++) {
		templates += *next == 'I';
		substitutions += *next == 'S';
		references += (*next == 'R' || *next == 'O') && (next[1] == 'T' || next[1] == 'S');
	}
	if (templates * references > PAIRS_MAX)
		return false;
	if (substitutions > HARMLESS_SUBSTITUTIONS &&
	    (strstr(raw, "Dp") || strstr(raw, "sp") || strstr(raw, "sZ")))
		return run_timed(raw, options, output);
	return run(cplus_demangle_v3_callback, raw, options, output);
}

/*
 * In a Rust v0 name, FG or DG and a number bind that many lifetimes, and the demangler loops over
 * them even where it prints nothing. So first try with another letter for G: the name then stays
 * valid only if those letters were part of an identifier.
 */
static bool run_rust(const char *raw, struct output *output)
{
	g_autofree char *trial = g_strdup(raw);

	for (char *tag = trial + 1; (tag = strchr(tag, 'G')); tag++)
		if (strchr("FD", tag[-1]) && strcspn(tag, "_") > 2)
			*tag = 'Z';
	return (!strcmp(trial, raw) || run(rust_demangle_callback, trial, 0, output)) &&
	       run(rust_demangle_callback, raw, 0, output);
}

bool demangle_applies(const char *raw)
{
	return raw[0] == '_' && (raw[1] == 'Z' || raw[1] == 'R');
}

/* Legacy Rust names look like C++, with `17h` and a hash as their last part. */
static bool is_rust(const char *raw)
{
	for (const char *hash = raw; (hash = strstr(hash, "17h")); hash++)
		if (strspn(hash + 3, "0123456789abcdef") == 16 && hash[3 + 16] == 'E')
			return true;
	return raw[1] == 'R';
}

char *demangle(const char *raw, bool with_parameters)
{
	bool plt = g_str_has_suffix(raw, PLT_SUFFIX);
	size_t length = strlen(raw) - (plt ? strlen(PLT_SUFFIX) : 0);
	int options = DMGL_NO_RECURSE_LIMIT | (with_parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0);
	g_autofree char *bare = g_strndup(raw, length);
	struct output output;

	if (length > RAW_MAX || !demangle_applies(raw))
		return g_strdup(raw);
	if (!is_rust(bare) || !run_rust(bare, &output)) {
		/* The parts that the compiler split off or cloned count as their function. */
		bare[strcspn(bare, ".")] = 0;
		if (!run_cplusplus(bare, options, &output))
			return g_strdup(raw);
	}
	return g_strconcat(output.text, plt ? PLT_SUFFIX : "", NULL);
}

bool demangle_may_overload(const char *raw)
{
	return raw[0] == '_' && raw[1] == 'Z' && !is_rust(raw);
}

/* Skips `_Z` and the qualifiers that precede the name: linkage, const, volatile, references. */
static const char *skip_qualifiers(const char *raw)
{
	for (raw += 2; *raw > '9' && strchr("LNrVKRO", *raw);)
		raw++;
	return raw;
}

/* An L stands before the identifier of a static function, after those of its namespaces. */
bool demangle_is_internal(const char *raw)
{
	const char *next = raw + 2 + strspn(raw + 2, "ZN");

	while (g_ascii_isdigit(*next)) {
		char *identifier;
		size_t length = strtoul(next, &identifier, 10);

		next = identifier + strnlen(identifier, length);
	}
	return (*next == 'L' && raw[1] == 'Z') || strstr(raw, "_GLOBAL__N_");
}

/* Hashes the leading identifiers. In a name that is not nested, the second one is a type. */
unsigned int demangle_family(const char *raw)
{
	const char *next = skip_qualifiers(raw);
	unsigned int hash = 0;

	if (next[0] == 'S' && next[1] == 't')
		next += 2;
	for (bool more = true; more && g_ascii_isdigit(*next); more = raw[2] == 'N') {
		size_t length = 0;

		while (g_ascii_isdigit(*next))
			length = 10 * length + *next++ - '0';
		for (; length && *next; length--)
			hash = 33 * hash + *next++;
	}
	return hash;
}

int demangle_compare(const char *a, const char *b)
{
	return strcmp(skip_qualifiers(a), skip_qualifiers(b));
}

static bool demangle_alike(const char *a, const char *b, bool with_parameters)
{
	g_autofree char *plain_a = demangle(a, with_parameters);
	g_autofree char *plain_b = demangle(b, with_parameters);

	return !strcmp(plain_a, plain_b);
}

/* Most neighbours differ inside an identifier, which is far cheaper to see than to demangle. */
static bool identifiers_differ(const char *a, const char *b)
{
	while (g_ascii_isdigit(*a)) {
		char *identifier;
		size_t length = strtoul(a, &identifier, 10);

		length = identifier - a + strnlen(identifier, length);
		if (strncmp(a, b, length))
			return true;
		a += length;
		b += length;
	}
	return false;
}

bool demangle_overloads(const char *a, const char *b)
{
	/* Only in a nested name is every leading identifier part of the name. */
	if (a[2] == 'N' && identifiers_differ(skip_qualifiers(a), skip_qualifiers(b)))
		return false;
	return strcmp(a, b) && demangle_alike(a, b, false) && !demangle_alike(a, b, true);
}
