#include "live/latency/timed_events.h"

#include "config/base/errors.h"
#include "config/base/spelling.h"
#include "config/probe_pointer.h"
#include "live/events/timed_call.h"
#include "live/events/tracepoint/syscall_names.h"

/* On arm64 these numbers are unused. */
#define SYSCALL_URETPROBE 335
#define SYSCALL_UPROBE 336

/* The kernel takes less than a page. Without its filter, ktop drops the other calls itself. */
#define FILTER_LENGTH_MAX 3000

static bool ever_returns(const char *name)
{
	return strcmp(name, "exit") && strcmp(name, "exit_group");
}

static bool refuse_syscall(const char *pattern, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	const char *nearest;

	if (!ever_returns(pattern))
		return option_error(error, "%s never returns, so it has no latency", pattern);
	for (int number = 0; number < SYSCALL_NUMBERS; number++)
		if (syscall_name(number, SYSCALL_NATIVE))
			g_ptr_array_add(names, (char *)syscall_name(number, SYSCALL_NATIVE));
	g_ptr_array_add(names, NULL);
	nearest = spelling_nearest(pattern, (const char **)names->pdata);
	if (nearest)
		return option_error(error, "no system call is called '%s'; did you mean %s?",
				    pattern, nearest);
	return option_error(error, "no system call matches '%s'; write syscall:NAME, with * and ?",
			    pattern);
}

static bool choose_syscalls(struct timed_events *timed, const char *pattern, GError **error)
{
	bool found = false;

	timed->all_syscalls |= !strcmp(pattern, "*");
	for (enum syscall_abi abi = 0; abi < SYSCALL_UNKNOWN; abi++) {
		for (int number = 0; number < SYSCALL_NUMBERS; number++) {
			const char *name = syscall_name(number, abi);

			if (name && ever_returns(name) && spelling_matches(pattern, name))
				found = timed->syscalls[abi][number] = true;
		}
	}
	return found || refuse_syscall(pattern, error);
}

static bool add_syscalls(struct timed_events *timed, const char *spec, GError **error)
{
	g_auto(GStrv) patterns = g_strsplit(spec + strlen(LATENCY_SYSCALL_PREFIX), ",", -1);
	bool ok = *patterns || refuse_syscall("", error);

	timed->count = timed->functions + 1;
	for (char **pattern = patterns; ok && *pattern; pattern++)
		ok = choose_syscalls(timed, *pattern, error);
	if (!ok)
		g_prefix_error(error, "--latency '%s': ", spec);
	return ok;
}

/* On x86-64, newer kernels let a probe's trampoline trap by a system call. */
static bool is_of_trampoline(uint64_t number)
{
	return number == SYSCALL_URETPROBE || number == SYSCALL_UPROBE;
}

bool timed_events_want(const struct timed_events *timed, uint64_t number, bool compat)
{
	enum syscall_abi abi = compat ? SYSCALL_COMPAT : SYSCALL_NATIVE;

	if (!compat && is_of_trampoline(number))
		return false;
	/* The kernel may be newer than the names. */
	if (!syscall_name((int64_t)number, abi) || number >= SYSCALL_NUMBERS)
		return timed->all_syscalls;
	return timed->syscalls[abi][number];
}

/* NULL if the kernel is not to filter. The return from a signal handler has the number -1. */
static const char *filter_of_syscalls(const struct timed_events *timed)
{
	g_autoptr(GString) text = g_string_new("id == -1");

	for (int number = 0; number < SYSCALL_NUMBERS; number++)
		if (timed->syscalls[SYSCALL_NATIVE][number] ||
		    timed->syscalls[SYSCALL_COMPAT][number])
			g_string_append_printf(text, " || id == %d", number);
	return timed->all_syscalls || text->len > FILTER_LENGTH_MAX ? NULL
								    : g_intern_string(text->str);
}

static void add_filter(struct timed_events *timed, size_t offset, const char *text)
{
	const struct event_filter filter = { offset, offset + 1, .text = text };

	if (text)
		g_array_append_val(timed->for_sampler.event.filters, filter);
}

/* The pair of a spec, which is counted from 1. */
static unsigned int pair_of(const struct timed_events *timed, char **specs, unsigned int spec)
{
	unsigned int pair = 0;

	if (latency_is_of_syscalls(specs[spec - 1]))
		return timed->functions;
	for (unsigned int i = 0; i + 1 < spec; i++)
		pair += !latency_is_of_syscalls(specs[i]);
	return pair;
}

static char *name_event(const struct timed_events *timed, const struct probes *probes,
			unsigned int pair, enum timed_role role)
{
	static const char *const suffixes[] = { "", PROBE_TIMED_RETURN, PROBE_TIMED_UNCHOSEN };

	if (pair < timed->functions)
		return probes_kernel_event(probes, pair, suffixes[role]);
	return g_strdup(role == TIMED_RETURN ? SYSCALL_EXIT_EVENT : SYSCALL_ENTRY_EVENT);
}

/* The user's filters are for the entries. A return without its entry is ignored. */
static void add_event(struct timed_events *timed, const struct settings *settings,
		      const struct probes *probes, unsigned int pair, enum timed_role role)
{
	const GArray *filters = role == TIMED_RETURN ? NULL : settings->event.filters;
	size_t offset = timed->list->len + !!timed->list->len;
	g_autofree char *name = name_event(timed, probes, pair, role);
	g_autoptr(GString) others = g_string_new("common_pid < 0");

	g_string_append_printf(timed->list, "%s%s", offset ? "," : "", name);
	if (pair == timed->functions)
		add_filter(timed, offset, filter_of_syscalls(timed));
	for (size_t i = 0; filters && i < filters->len; i++) {
		const struct event_filter *filter = &g_array_index(filters, struct event_filter, i);

		if (filter->probe && pair_of(timed, settings->probes.timed, filter->probe) != pair)
			continue;
		if (role == TIMED_ENTRY)
			add_filter(timed, offset, filter->text);
		g_string_append_printf(others, " || !(%s)", filter->text);
	}
	if (role == TIMED_UNCHOSEN)
		add_filter(timed, offset, g_intern_string(others->str));
}

struct timed_events *timed_events_new(const struct settings *settings, const struct probes *probes,
				      GError **error)
{
	struct timed_events *timed = g_new0(struct timed_events, 1);

	timed->count = timed->functions = probes ? probes_count(probes) : 0;
	timed->return_size = probes ? probes_return_size(probes) : 0;
	timed->list = g_string_new(NULL);
	timed->for_sampler = *settings;
	timed->for_sampler.event.filters = g_array_new(false, false, sizeof(struct event_filter));
	for (char **spec = settings->probes.timed; *spec; spec++) {
		if (latency_is_of_syscalls(*spec) && !add_syscalls(timed, *spec, error)) {
			timed_events_free(timed);
			return NULL;
		}
	}
	for (unsigned int event = 0; event < 2 * timed->count; event++)
		add_event(timed, settings, probes, event % timed->count, event / timed->count);
	for (unsigned int pair = 0; settings->event.filters && pair < timed->functions; pair++)
		add_event(timed, settings, probes, pair, TIMED_UNCHOSEN);
	return timed;
}

void timed_events_free(struct timed_events *timed)
{
	g_array_unref(timed->for_sampler.event.filters);
	g_string_free(timed->list, true);
	g_free(timed);
}

struct sampler *timed_events_open(struct timed_events *timed, pid_t command, GError **error)
{
	struct sampler *sampler =
		sampler_open(&timed->for_sampler, timed->list->str, command, error);

	if (sampler) {
		timed->shown = *sampler_describe(sampler);
		timed->shown.event_count = timed->count;
	}
	return sampler;
}

static void add_key(struct sort_order *order, const char *name)
{
	enum sort_key key = sort_order_find_payload_key(order, name);

	if (key != SORT_KEY_COUNT && !sort_order_has(order, key))
		sort_order_add_payload_key(order, key, name);
}

struct sort_order timed_events_sort_order(const struct timed_events *timed,
					  const struct event_decoders *decoders)
{
	struct sort_order order = { { SORT_PROCESS }, .count = 1, .process_by_default = true };

	if (timed->functions)
		order.keys[order.count++] = SORT_SYMBOL;
	if (timed->count > timed->functions)
		add_key(&order, KEY_SYSCALL);
	for (unsigned int event = 0; event < timed->functions; event++)
		for (const char *const *key = event_decoders_keys(decoders, event); *key; key++)
			if (!g_str_has_prefix(*key, "__"))
				add_key(&order, *key);
	return order;
}
