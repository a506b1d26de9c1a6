/* What the PMU drivers of Linux 6.1 and 6.12 accept, refuse and leave undone. */
#include <errno.h>

#include "mmap_ring/sys/cpus.h"
#include "tests/unit/support/fake_kernel.h"

#define ATOM 10
#define IBS_OP 11

#define MEM_LOADS 0x01cd
#define MEM_LOADS_AUX 0x8203
#define BRANCH_BRS 0xc4

static void put(struct fake_kernel *fake, const char *pmu, const char *file, const char *text)
{
	g_autofree char *path = g_strconcat(MACHINE_PMUS "/", pmu, "/", file, NULL);

	fake_kernel_put_file(fake, path, text);
}

static void add_core_pmu(struct fake_kernel *fake, const char *pmu, const char *type,
			 const char *cpus)
{
	put(fake, pmu, "type", type);
	put(fake, pmu, "format/event", "config:0-7\n");
	put(fake, pmu, "format/umask", "config:8-15\n");
	put(fake, pmu, "format/cmask", "config:24-31\n");
	put(fake, pmu, "format/ldlat", "config1:0-15\n");
	if (cpus)
		put(fake, pmu, "cpus", cpus);
}

static bool is_amd(enum fake_driver driver)
{
	return driver >= DRIVER_AMD_OLD && driver <= DRIVER_AMD_BRS;
}

void fake_kernel_use_driver(struct fake_kernel *fake, enum fake_driver driver)
{
	bool hybrid = driver == DRIVER_INTEL_ADL;
	const char *pmu = hybrid ? "cpu_core" : "cpu";

	fake->driver = driver;
	if (driver == DRIVER_ARM64) {
		add_core_pmu(fake, "armv8_pmuv3_0", "8\n", "0-1\n");
		return;
	}
	add_core_pmu(fake, pmu, "4\n", hybrid ? "0\n" : NULL);
	if (is_amd(driver))
		put(fake, "ibs_op", "type", G_STRINGIFY(IBS_OP));
	else
		put(fake, pmu, "events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n");
	if (driver == DRIVER_AMD_BRS)
		put(fake, pmu, "events/branch-brs", "event=0xc4\n");
	if (hybrid || driver == DRIVER_INTEL_SPR)
		put(fake, pmu, "events/mem-loads-aux", "event=0x03,umask=0x82\n");
	if (!hybrid)
		return;
	add_core_pmu(fake, "cpu_atom", G_STRINGIFY(ATOM), "1\n");
	put(fake, "cpu_atom", "events/mem-loads", "event=0xd0,umask=0x5,ldlat=3\n");
}

static bool has_branches(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK;
}

static int intel_refusal(enum fake_driver driver, const struct fake_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (driver == DRIVER_INTEL || attr->type != PERF_TYPE_RAW ||
	    (attr->config & 0xffff) != MEM_LOADS)
		return 0;
	if (attr->sample_type & PERF_SAMPLE_DATA_SRC &&
	    (!event->leader || event->leader->attr.config != MEM_LOADS_AUX))
		return ENODATA;
	/* The third precision needs the first counter, which cannot count loads. */
	return attr->precise_ip == 3 ? EINVAL : 0;
}

static int ibs_refusal(enum fake_driver driver, const struct fake_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (has_branches(attr) && driver >= DRIVER_AMD_6_12)
		return EOPNOTSUPP;
	if (attr->exclude_user || attr->exclude_kernel || attr->exclude_hv || attr->exclude_idle ||
	    attr->exclude_guest || attr->exclude_host)
		return EINVAL;
	if (driver < DRIVER_AMD_6_12 && (event->pid != -1 || event->flags & PERF_FLAG_PID_CGROUP))
		return EINVAL;
	return 0;
}

static int amd_refusal(enum fake_driver driver, const struct fake_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->type == IBS_OP)
		return ibs_refusal(driver, event);
	if (!attr->precise_ip)
		return driver == DRIVER_AMD_BRS && has_branches(attr) &&
				       (attr->freq || attr->config != BRANCH_BRS)
			       ? EINVAL
			       : 0;
	if (driver == DRIVER_AMD_OLD)
		return ENOENT;
	if (attr->precise_ip > 2)
		return EOPNOTSUPP;
	if (attr->type != PERF_TYPE_HARDWARE || attr->config != PERF_COUNT_HW_CPU_CYCLES)
		return ENOENT;
	return ibs_refusal(driver, event);
}

static bool is_counted_by_pmu(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
	       attr->type != PERF_TYPE_BREAKPOINT;
}

int fake_driver_refusal(const struct fake_kernel *fake, const struct fake_event *event)
{
	if (!fake->driver || !is_counted_by_pmu(&event->attr))
		return 0;
	/* It never looks at precise_ip. */
	if (fake->driver == DRIVER_ARM64)
		return has_branches(&event->attr) || event->attr.exclude_idle ? EOPNOTSUPP : 0;
	return (is_amd(fake->driver) ? amd_refusal : intel_refusal)(fake->driver, event);
}

bool fake_driver_fires(const struct fake_kernel *fake, const struct fake_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	bool intel = fake->driver >= DRIVER_INTEL && fake->driver <= DRIVER_INTEL_ADL;
	bool large_pebs = intel && attr->precise_ip && !attr->freq &&
			  (!attr->wakeup_events || attr->watermark) &&
			  !(attr->sample_type & PERF_SAMPLE_TIME);

	return !large_pebs && !attr->exclude_host;
}
