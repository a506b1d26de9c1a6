/*
 * A kernel to open a sampler on. It starts as the newest Linux with two CPUs, a PMU and root at the
 * keyboard; a test changes what it cares about. /proc and /sys are a temporary folder.
 */
#pragma once

#include "mmap_ring/sampler.h"
#include "tests/unit/support/fake_ring.h"

#define LINUX(major, minor) ((major)*100 + (minor))

struct fake_event {
	struct perf_event_attr attr;
	pid_t pid;
	int cpu;
	unsigned long flags;
	int fd;	    /* the reading end of a pipe, so that it can be polled */
	int writer; /* closing it hangs up */
	bool enabled;
	bool inherited; /* for quirks to note */
	uint64_t lost;
	uint64_t time_enabled;
	uint64_t time_running;
	struct fake_event *leader; /* of its group; or NULL */
	char filter[64];	   /* one with the word "nonsense" is refused */
	struct fake_event *output;
	struct perf_event_mmap_page *ring;
};

/* Whose rules the PMU has: see fake_drivers.c. */
enum fake_driver {
	DRIVER_NONE,
	DRIVER_INTEL,
	DRIVER_INTEL_SPR, /* Sapphire Rapids */
	DRIVER_INTEL_ADL, /* Alder Lake: CPU 0 is a large core, and CPU 1 a small one */
	DRIVER_AMD_OLD,	  /* it does not pass precise cycles on to IBS */
	DRIVER_AMD_6_1,
	DRIVER_AMD_6_12,
	DRIVER_AMD_BRS, /* 6.12 on Zen 3 */
	DRIVER_ARM64,
	DRIVER_COUNT,
};

struct fake_kernel {
	struct kernel kernel;
	int version;
	int paranoid;
	bool privileged;
	bool has_pmu;
	enum fake_driver driver; /* set it with fake_kernel_use_driver() */
	unsigned int max_precision;
	unsigned int firing_precisions; /* the counter fires at a precision below this */
	uint64_t lockable;
	struct rlimit files;
	/* Sees each open first. Returns an errno, or 0 to go on. */
	int (*quirk)(struct fake_kernel *fake, const struct fake_event *event);

	GPtrArray *events; /* those that are open */
	unsigned int reads;
	unsigned int births; /* for quirks to count */

	struct settings settings;
	pid_t command;
	struct sampler *sampler;
	GError *error;
	GString *log; /* a line for each g_info(), and for each g_message() after a '!' */
};

/* For cmocka. The teardown fails if anything was left open. */
int fake_kernel_set_up(void **state);
int fake_kernel_tear_down(void **state);
#define ON_FAKE_KERNEL(test) \
	cmocka_unit_test_setup_teardown(test, fake_kernel_set_up, fake_kernel_tear_down)

void fake_kernel_put_file(struct fake_kernel *fake, const char *path, const char *text);
void fake_kernel_add_thread(struct fake_kernel *fake, pid_t pid, pid_t tid, uid_t uid);

/* Each closes the last sampler and opens another, which has to succeed, or to fail with `words`. */
const struct sampling *fake_kernel_open(struct fake_kernel *fake);
void fake_kernel_refuses(struct fake_kernel *fake, const char *words);

/* A clock on a whole CPU is several timers. The rate is of those that are enabled. */
bool fake_event_is_other_timer(const struct fake_event *event, const struct fake_event *found);
double fake_kernel_clock_rate(const struct fake_kernel *fake, int cpu);

/* The event that samples, or tracks, `pid` on `cpu`; NULL if none does. Two would fail the test. */
struct fake_event *fake_kernel_sampling(const struct fake_kernel *fake, pid_t pid, int cpu);
struct fake_event *fake_kernel_tracking(const struct fake_kernel *fake, pid_t pid, int cpu);

void fake_kernel_hang_up(struct fake_event *event);

/* Also puts the driver's PMUs into sysfs. Once for each fake kernel. */
void fake_kernel_use_driver(struct fake_kernel *fake, enum fake_driver driver);

/* The driver's errno for an event, or 0; and whether a sample comes within milliseconds. */
int fake_driver_refusal(const struct fake_kernel *fake, const struct fake_event *event);
bool fake_driver_fires(const struct fake_kernel *fake, const struct fake_event *event);
