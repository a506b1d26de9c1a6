#include "symbols/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

/* The demangler keeps about 100 bytes of stack for each byte of a name. */
#define RAW_MAX 8192
/* Substitutions let 200 bytes stand for gigabytes. */
#define PLAIN_MAX 16384

#define PLT_SUFFIX "@plt"

typedef int demangler(const char *raw, int options, demangle_callbackref emit, void *context);

struct output {
	GString *text;
	jmp_buf too_long;
};

static void collect(const char *text, size_t length, void *context)
{
	struct output *output = context;

	/* The callback demanglers allocate on the stack only, so leaving them loses nothing. */
	if (output->text->len + length > PLAIN_MAX)
		longjmp(output->too_long, 1);
	g_string_append_len(output->text, text, length);
}

static bool run(demangler *convert, const char *raw, int options, GString *text)
{
	struct output output = { .text = text };

	g_string_truncate(text, 0);
	if (setjmp(output.too_long))
		return false;
	return convert(raw, options, collect, &output);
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
	g_autoptr(GString) text = g_string_new(NULL);

	if (length > RAW_MAX || !demangle_applies(raw))
		return g_strdup(raw);
	if (!is_rust(bare) || !run(rust_demangle_callback, bare, 0, text)) {
		/* The parts that the compiler split off or cloned count as their function. */
		bare[strcspn(bare, ".")] = 0;
		if (!run(cplus_demangle_v3_callback, bare, options, text))
			return g_strdup(raw);
	}
	return g_strconcat(text->str, plt ? PLT_SUFFIX : "", NULL);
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

/* Of the identifiers that the name starts with. In one that is not nested, the second is a type. */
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
