#include "mmap_ring/bpf/refusal.h"

#include <stdio.h>
#include <string.h>

#include "config/base/capability.h"
#include "config/base/fd.h"

#define VERSION(major, minor, patch) ((major) << 24 | (minor) << 16 | (patch))

static unsigned int parse_version(const char *text)
{
	unsigned int major = 0, minor = 0, patch = 0;

	sscanf(text, "%3u.%3u.%4u", &major, &minor, &patch);
	return VERSION(major, minor, patch);
}

/* Debian's release is such as 6.1.0-18, and the true one is in the version's text. */
static unsigned int upstream_version(const struct utsname *system)
{
	const char *debian = strstr(system->version, " Debian ");
	unsigned int release = parse_version(system->release);
	unsigned int packaged = debian ? parse_version(debian + strlen(" Debian ")) : 0;

	return packaged >> 16 == release >> 16 ? packaged : release;
}

/*
 * From 5.19, the check of a copy from user memory takes vmap_area_lock, and so deadlocks if the
 * sample interrupted its holder. "mm: Fix copy_from_user_nofault()" took the check out.
 */
const char *refusal_of_kernel(const struct utsname *system)
{
	unsigned int version = upstream_version(system);

	if ((version >= VERSION(5, 19, 0) && version < VERSION(6, 1, 36)) ||
	    (version >= VERSION(6, 2, 0) && version < VERSION(6, 4, 0)))
		return "needs Linux 6.1.36, or 6.4 or later, as BPF can hang this kernel";
	return NULL;
}

static bool is_locked_down(void)
{
	g_autofree char *modes = file_read_text("/sys/kernel/security/lockdown");

	return modes && strstr(modes, "[confidentiality]");
}

static bool has_rights(void)
{
	return has_capability(CAP_SYS_ADMIN) ||
	       (has_capability(CAP_BPF) && has_capability(CAP_PERFMON));
}

const char *refusal_of_load(int code)
{
	struct utsname system;
	struct rlimit locked;
	unsigned int version;

	uname(&system);
	version = upstream_version(&system);
	getrlimit(RLIMIT_MEMLOCK, &locked);

	if (code == ENOSYS)
		return "needs CONFIG_BPF_SYSCALL, and a seccomp profile that allows bpf";
	if (!has_rights())
		return "needs root, or CAP_BPF and CAP_PERFMON";
	if (is_locked_down())
		return "needs a kernel that is not locked down for confidentiality";
	if (version < VERSION(5, 10, 0))
		return "needs Linux 5.10";
	if (code == EPERM && version < VERSION(5, 11, 0) && locked.rlim_cur != RLIM_INFINITY)
		return "needs more locked memory (ulimit -l), or the right to call bpf";
	if (code == EPERM)
		return "needs the right to call bpf, which a container or sandbox withholds";
	if (code == EMFILE || code == ENFILE)
		return "needs more open files (ulimit -n)";
	if (code == ENOMEM)
		return "needs more memory";
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return "needs /sys/kernel/btf/vmlinux (CONFIG_DEBUG_INFO_BTF)";
	return "needs a kernel that accepts ktop's BPF program";
}
