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
#include "symbols/core/cxx_simplify.h"
#include "symbols/core/language_names.h"

/* The demangler keeps about 100 bytes of stack for each byte of a name. */
#define RAW_MAX 8192
/* A longer C++ name can still be shown without its template arguments. */
#define SIMPLIFIED_MAX 65536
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
#define D_THUNK "_DTi"
#define FRAME_SUFFIX ".Frame"

typedef int demangler(const char *raw, int options, demangle_callbackref emit, void *context);

struct output {
	sigjmp_buf give_up;
	char *volatile erasable; /* the input of a demangler that must not be left by a jump */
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
	struct output *output = info->si_value.sival_ptr;

	if (info->si_code != SI_TIMER)
		return;
	if (!output->erasable)
		siglongjmp(output->give_up, 1);
	memset(output->erasable, 0, strlen(output->erasable));
}

static bool create_timer(timer_t *timer, struct output *output)
{
	const struct sigaction action = { .sa_sigaction = time_is_up, .sa_flags = SA_SIGINFO };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = SIGVTALRM,
				  .sigev_value.sival_ptr = output };

	event._sigev_un._tid = gettid();
	return !sigaction(SIGVTALRM, &action, NULL) &&
	       !timer_create(CLOCK_THREAD_CPUTIME_ID, &event, timer);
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
	timer_t timer;

	output->erasable = NULL;
	return create_timer(&timer, output) && run_until(timer, raw, options, output);
}

static bool run_cplusplus(const char *raw, int options, struct output *output)
{
	size_t templates = 0, references = 0, substitutions = 0;

	for (const char *next = raw; *next; next++) {
		templates += *next == 'I';
		substitutions += *next == 'S';
		references += (*next == 'R' || *next == 'O') && (next[1] == 'T' || next[1] == 'S');
	}
	if (strlen(raw) > RAW_MAX || templates * references > PAIRS_MAX)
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

static bool is_d(const char *raw)
{
	return raw[0] == '_' && raw[1] == 'D' &&
	       (g_ascii_isdigit(raw[2]) || !strcmp(raw, "_Dmain") ||
		g_str_has_prefix(raw, D_THUNK));
}

/* What runs a file's constructors or destructors. */
static bool is_global_structor(const char *raw)
{
	return g_str_has_prefix(raw, "_GLOBAL__I_") || g_str_has_prefix(raw, "_GLOBAL__D_");
}

bool demangle_applies(const char *raw)
{
	if (raw[0] != '_')
		return ocaml_name_applies(raw) || java_name_applies(raw);
	return raw[1] == 'Z' || raw[1] == 'R' || is_d(raw) ||
	       (raw[1] == 'G' && is_global_structor(raw));
}

/* Legacy Rust names look like C++, with `17h` and a hash as their last part. */
static bool is_rust(const char *raw)
{
	for (const char *hash = raw; (hash = strstr(hash, "17h")); hash++)
		if (strspn(hash + 3, "0123456789abcdef") == 16 && hash[3 + 16] == 'E')
			return true;
	return raw[1] == 'R';
}

/*
 * The parts that the compiler split off or cloned count as their function. But g++ also has dots
 * inside the names of types: a coroutine's f.Frame, and ._anon_1 or ._1.
 */
static void cut_clone_suffix(char *raw)
{
	for (char *dot = raw; (dot = strchr(dot, '.')); dot++)
		if (g_ascii_strncasecmp(dot, FRAME_SUFFIX, strlen(FRAME_SUFFIX)) &&
		    (dot[1] != '_' || dot[2] == '_')) {
			*dot = 0;
			return;
		}
}

/*
 * g++ makes a coroutine's body a function of its frame, whose type is named after the coroutine's
 * own symbol. Returns that symbol, or else the name as it is.
 */
static char *coroutine_of(char *raw)
{
	char *dot = strchr(raw, '.');
	char *end = dot ? g_strrstr(dot, FRAME_SUFFIX) ?: g_strrstr(dot, ".frame") : NULL;

	if (!end || (!strstr(end, ".actor") && !strstr(end, ".destroy")))
		return raw;
	for (char *start = raw + 1; (start = strstr(start, "_Z")) && start < end; start++) {
		char length[24];
		int digits = g_snprintf(length, sizeof(length), "%zu",
					end - start + strlen(FRAME_SUFFIX));

		if (start - raw > digits && !memcmp(start - digits, length, digits)) {
			*end = 0;
			return start;
		}
	}
	return raw;
}

static char *decode_cplusplus(char *raw, bool with_parameters, struct output *output)
{
	const int brief = DMGL_NO_RECURSE_LIMIT, full = brief | DMGL_PARAMS | DMGL_RET_DROP;

	raw = coroutine_of(raw);
	if (!is_global_structor(raw))
		cut_clone_suffix(raw);
	if (run_cplusplus(raw, with_parameters ? full : brief, output))
		return g_strdup(output->text);
	for (enum cxx_detail detail = with_parameters ? CXX_PARAMETERS : CXX_TEMPLATE_ARGUMENTS;
	     detail <= CXX_SCOPES; detail++) {
		g_autofree char *simpler = cxx_simplify(raw, detail);

		if (simpler &&
		    run_cplusplus(simpler, detail == CXX_PARAMETERS ? full : brief, output))
			return g_strdup(output->text);
	}
	return NULL;
}

/* Cuts the last parentheses, and any " const" after them. Those after a ! are a template's. */
static void cut_d_parameters(char *plain)
{
	char *next = strrchr(plain, ')');

	if (!next || strchr(next, '.'))
		return;
	for (int depth = 0; next > plain; next--) {
		depth += (*next == ')') - (*next == '(');
		if (depth)
			continue;
		if (next[-1] != '!')
			*next = 0;
		return;
	}
}

/* libiberty takes a parameter's `return scope`, NkM, only in the other order. */
static char *reorder_d(char *raw)
{
	for (char *next = raw; (next = strstr(next, "NkM")); next++) {
		next[0] = 'M';
		next[1] = 'N';
		next[2] = 'k';
	}
	return raw;
}

/*
 * Back references let this demangler take exponential time too, but it uses the heap. So when time
 * is up its input is erased, and it fails by itself.
 */
static char *decode_d(char *raw, bool with_parameters, struct output *output)
{
	struct itimerspec limit = { .it_value = clock_timespec(SEARCH_TIME_MAX) };
	char *plain = NULL;
	timer_t timer;

	/* An interface's thunk counts as its method. */
	if (raw[2] == 'T')
		raw += strlen(D_THUNK) + strspn(raw + strlen(D_THUNK), G_CSET_DIGITS);
	raw[strcspn(raw, ".")] = 0;
	output->erasable = raw;
	if (strlen(raw) > RAW_MAX || !create_timer(&timer, output))
		return NULL;
	if (!timer_settime(timer, 0, &limit, NULL))
		plain = dlang_demangle(raw, DMGL_DLANG)
				?: dlang_demangle(reorder_d(raw), DMGL_DLANG);
	timer_delete(timer);
	if (plain && !with_parameters)
		cut_d_parameters(plain);
	if (plain && (!raw[0] || strlen(plain) > PLAIN_MAX))
		g_clear_pointer(&plain, g_free);
	return plain;
}

static char *decode(char *raw, bool with_parameters)
{
	struct output output;

	if (!demangle_applies(raw))
		return NULL;
	if (ocaml_name_applies(raw))
		return ocaml_name_decode(raw);
	if (java_name_applies(raw))
		return java_name_decode(raw);
	if (is_d(raw))
		return decode_d(raw, with_parameters, &output);
	if (strlen(raw) <= RAW_MAX && is_rust(raw) && run_rust(raw, &output))
		return g_strdup(output.text);
	return decode_cplusplus(raw, with_parameters, &output);
}

/* The length without the ending of a PLT stub. */
static size_t bare_length(const char *raw)
{
	return strlen(raw) - (g_str_has_suffix(raw, PLT_SUFFIX) ? strlen(PLT_SUFFIX) : 0);
}

char *demangle(const char *raw, bool with_parameters)
{
	size_t length = bare_length(raw);
	g_autofree char *bare = g_strndup(raw, length);
	g_autofree char *plain = length <= SIMPLIFIED_MAX ? decode(bare, with_parameters) : NULL;

	return plain ? g_strconcat(plain, raw + length, NULL) : g_strdup(raw);
}

/* libiberty has room for one attribute such as 'Read, which is SR, and only as the last part. */
static bool overflows_ada_demangler(const char *raw)
{
	for (const char *next = raw; (next = strchr(next, 'S')); next++)
		if (next[1] && next[2] == '_')
			return true;
	return false;
}

char *demangle_ada(const char *raw)
{
	size_t length = bare_length(raw);
	g_autofree char *bare = g_strndup(raw, MIN(length, strcspn(raw, ".")));
	g_autofree char *plain = NULL;
	char *last = g_strrstr(bare, "__");
	const char *overload = last && g_ascii_isdigit(last[2]) ? last + 2 : "";

	/* The program has C's main too. */
	if (!strcmp(bare, "_ada_main"))
		return g_strconcat("Ada main", raw + length, NULL);
	if (*overload)
		*last = 0;
	if (!overflows_ada_demangler(bare))
		plain = ada_demangle(bare, DMGL_GNAT);
	/* It refuses what the compiler made, such as shop__cartIP, which initialises a record. */
	if (!plain || plain[0] == '<') {
		g_auto(GStrv) parts = g_strsplit(bare, "__", -1);

		g_free(plain);
		plain = g_strjoinv(".", parts);
	}
	return g_strdup_printf("%s%s%.*s%s", plain, *overload ? " #" : "",
			       (int)strspn(overload, G_CSET_DIGITS "_"), overload, raw + length);
}

bool demangle_may_overload(const char *raw)
{
	return (raw[0] == '_' && raw[1] == 'Z' && !is_rust(raw)) || is_d(raw);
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

static bool demangles_to(const char *raw, bool with_parameters, const char *expected)
{
	g_autofree char *plain = demangle(raw, with_parameters);

	return !strcmp(plain, expected);
}

/*
 * Most neighbours differ inside an identifier, which is far cheaper to see than to demangle. In a
 * name that is not nested, the second identifier is a parameter's type.
 */
static bool identifiers_differ(const char *a, const char *b, bool nested)
{
	for (bool more = true; more && g_ascii_isdigit(*a); more = nested) {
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

bool demangle_overloads(const char *raw, char **brief, const char *other)
{
	g_autofree char *full = NULL;

	if ((raw[1] == 'Z' &&
	     identifiers_differ(skip_qualifiers(raw), skip_qualifiers(other), raw[2] == 'N')) ||
	    !strcmp(raw, other))
		return false;
	*brief = *brief ?: demangle(raw, false);
	if (!demangles_to(other, false, *brief))
		return false;
	full = demangle(raw, true);
	return !demangles_to(other, true, full);
}
