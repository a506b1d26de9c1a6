/*
 * <linux/perf_event.h>, and the parts of it that are newer than Linux 5.10. The binary uses them
 * on a kernel that has them, whichever headers it was built with.
 */
#pragma once

#include <linux/perf_event.h>

/* In newer headers these are enum constants of the same values, which #ifndef cannot see. */
#define PERF_SAMPLE_DATA_PAGE_SIZE (1U << 22)  /* 5.11 */
#define PERF_SAMPLE_CODE_PAGE_SIZE (1U << 23)  /* 5.11 */
#define PERF_SAMPLE_WEIGHT_STRUCT (1U << 24)   /* 5.12 */
#define PERF_COUNT_SW_CGROUP_SWITCHES 11       /* 5.13 */
#define PERF_FORMAT_LOST (1U << 4)	       /* 6.0 */
#define PERF_SAMPLE_BRANCH_COUNTERS (1U << 19) /* 6.8 */

#ifndef PERF_PMU_TYPE_SHIFT
#define PERF_PMU_TYPE_SHIFT 32 /* 5.13 */
#endif

/*
 * ATTR_BUILD_ID names the bit-field attr.build_id, of Linux 5.12. In older headers that bit is the
 * lowest of the reserved ones, so read it with `& 1` from attributes that perf wrote.
 */
#ifdef PERF_RECORD_MISC_MMAP_BUILD_ID
#define ATTR_BUILD_ID build_id
#else
#define ATTR_BUILD_ID __reserved_1
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#endif
