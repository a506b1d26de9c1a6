/*
 * A census finds the modules and BPF programs that are loaded now. That is cheap; naming a newcomer
 * takes its .ko file or another reading of kallsyms, which is rationed. The first census also loads
 * the core kernel's names. Loader threads, which take turns, except where noted.
 */
#pragma once

#include <pthread.h>

#include "config/settings.h"
#include "symbols/kernel/tenant.h"

struct census {
	atomic_uint references;
	const struct symbol_settings *settings;
	struct module *core;
	int uevents_fd;
	uint64_t started;

	pthread_mutex_t lock;
	GPtrArray *tenants;
	bool hidden;	      /* kallsyms has no addresses */
	uint64_t reread_debt; /* the time by which past readings of kallsyms are paid off */
};

struct census_question {
	uint64_t time;
	uint64_t uevents;     /* census_uevents() by then */
	uint64_t quiet_since; /* it has had that value from this time on */
	GPtrArray *recorded;  /* tenants that need no names, but would like their id */
};

struct census_answer {
	uint64_t time;	    /* each tenant was seen between the question and this time */
	GPtrArray *tenants; /* the same list as before, if nothing has changed */
	GPtrArray *listed;  /* in the first answer, the rest of kallsyms; else NULL */
};

/* Any thread. */
struct census *census_new(const struct symbol_settings *settings, struct module *core);
struct census *census_ref(struct census *census);
void census_unref(struct census *census);

/*
 * The kernel's count of device events, which it raises before it frees a module. Any thread: the
 * read copies one number and cannot block. 0 without sysfs.
 */
uint64_t census_uevents(const struct census *census);

struct census_answer *census_take(struct census *census, const struct census_question *question);
void census_answer_free(struct census_answer *answer);
