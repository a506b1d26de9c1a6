/*
 * Scans for the kernel modules and BPF programs that are loaded now. That is cheap, but naming a
 * new one takes its .ko file or another reading of kallsyms, which is rate-limited. The first scan
 * also loads the core kernel's names. Worker threads, one at a time, except where noted.
 */
#pragma once

#include <pthread.h>

#include "config/settings.h"
#include "symbols/kernel/kernel_region.h"

struct kmod_scan {
	atomic_uint references;
	const struct symbol_settings *settings;
	struct module *core;
	int uevents_fd;
	uint64_t started;

	pthread_mutex_t lock;
	GPtrArray *regions;
	bool hidden;	      /* kallsyms has no addresses */
	uint64_t next_reread; /* the rate limit on rereading kallsyms */
};

struct kmod_scan_request {
	uint64_t time;
	uint64_t uevents;     /* kmod_scan_uevents() by then */
	uint64_t quiet_since; /* it has had that value from this time on */
	GPtrArray *recorded;  /* regions from KSYMBOL records, which lack only their id */
};

struct kmod_scan_result {
	uint64_t time;	    /* each region was seen between the request and this time */
	GPtrArray *regions; /* the same list as before, if nothing has changed */
	GPtrArray *listed;  /* in the first result, the rest of kallsyms; else NULL */
};

/* Any thread. */
struct kmod_scan *kmod_scan_new(const struct symbol_settings *settings, struct module *core);
struct kmod_scan *kmod_scan_ref(struct kmod_scan *scan);
void kmod_scan_unref(struct kmod_scan *scan);

/*
 * Reads uevent_seqnum, which the kernel raises before it frees a module. Any thread: the read
 * copies one number and cannot block. 0 without sysfs.
 */
uint64_t kmod_scan_uevents(const struct kmod_scan *scan);

struct kmod_scan_result *kmod_scan_run(struct kmod_scan *scan,
				       const struct kmod_scan_request *request);
void kmod_scan_result_free(struct kmod_scan_result *result);
