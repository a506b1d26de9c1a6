#include "live/events/tracepoint/syscall_names.h"

#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/if_tun.h>
#include <linux/kvm.h>
#include <linux/loop.h>
#include <linux/perf_event.h>
#include <linux/random.h>
#include <linux/sockios.h>
#include <linux/userfaultfd.h>

/* The Makefile writes these two from <asm/unistd.h>. */
static const char *const native_calls[] = {
#include <syscalls_native.inc>
};

static const char *const compat_calls[] = {
#include <syscalls_compat.inc>
};

/* clang-format off */
#define NAMED(request) { request, #request }

static const struct {
	uint32_t number;
	const char *name;
} requests[] = {
	NAMED(TCGETS), NAMED(TCSETS), NAMED(TCSETSW), NAMED(TCSETSF), NAMED(TCGETS2),
	NAMED(TCSETS2), NAMED(TCSETSW2), NAMED(TCSETSF2), NAMED(TCSBRK), NAMED(TCXONC),
	NAMED(TCFLSH), NAMED(TIOCSCTTY), NAMED(TIOCNOTTY), NAMED(TIOCGPGRP), NAMED(TIOCSPGRP),
	NAMED(TIOCOUTQ), NAMED(TIOCGWINSZ), NAMED(TIOCSWINSZ), NAMED(TIOCMGET), NAMED(TIOCMSET),
	NAMED(TIOCPKT), NAMED(TIOCGSID), NAMED(TIOCGPTN), NAMED(TIOCSPTLCK), NAMED(TIOCGPTPEER),
	NAMED(FIONREAD), NAMED(FIONBIO), NAMED(FIOCLEX), NAMED(FIONCLEX), NAMED(FIOASYNC),

	NAMED(FICLONE), NAMED(FICLONERANGE), NAMED(FIDEDUPERANGE), NAMED(FIFREEZE), NAMED(FITHAW),
	NAMED(FITRIM), NAMED(FS_IOC_GETFLAGS), NAMED(FS_IOC_SETFLAGS), NAMED(FS_IOC_FIEMAP),
	NAMED(FS_IOC_FSGETXATTR), NAMED(FS_IOC_FSSETXATTR),

	NAMED(BLKROGET), NAMED(BLKRRPART), NAMED(BLKGETSIZE), NAMED(BLKGETSIZE64), NAMED(BLKFLSBUF),
	NAMED(BLKSSZGET), NAMED(BLKPBSZGET), NAMED(BLKBSZGET), NAMED(BLKDISCARD), NAMED(BLKZEROOUT),
	NAMED(LOOP_SET_FD), NAMED(LOOP_CLR_FD), NAMED(LOOP_SET_STATUS64), NAMED(LOOP_GET_STATUS64),
	NAMED(LOOP_CTL_GET_FREE),

	NAMED(SIOCGIFNAME), NAMED(SIOCGIFCONF), NAMED(SIOCGIFFLAGS), NAMED(SIOCSIFFLAGS),
	NAMED(SIOCGIFADDR), NAMED(SIOCSIFADDR), NAMED(SIOCGIFNETMASK), NAMED(SIOCGIFMTU),
	NAMED(SIOCSIFMTU), NAMED(SIOCGIFHWADDR), NAMED(SIOCGIFINDEX), NAMED(SIOCGIFTXQLEN),
	NAMED(SIOCETHTOOL), NAMED(SIOCOUTQNSD), NAMED(TUNSETIFF), NAMED(TUNGETIFF),
	NAMED(TUNSETOFFLOAD),

	NAMED(KVM_RUN), NAMED(KVM_CREATE_VM), NAMED(KVM_CREATE_VCPU), NAMED(KVM_CHECK_EXTENSION),
	NAMED(KVM_SET_USER_MEMORY_REGION), NAMED(KVM_GET_DIRTY_LOG), NAMED(KVM_IRQ_LINE),
	NAMED(KVM_IRQ_LINE_STATUS), NAMED(KVM_SIGNAL_MSI), NAMED(KVM_IRQFD), NAMED(KVM_IOEVENTFD),
	NAMED(KVM_GET_REGS), NAMED(KVM_SET_REGS), NAMED(KVM_GET_SREGS), NAMED(KVM_SET_SREGS),
	NAMED(KVM_GET_ONE_REG), NAMED(KVM_SET_ONE_REG),

	NAMED(PERF_EVENT_IOC_ENABLE), NAMED(PERF_EVENT_IOC_DISABLE), NAMED(PERF_EVENT_IOC_REFRESH),
	NAMED(PERF_EVENT_IOC_RESET), NAMED(PERF_EVENT_IOC_PERIOD), NAMED(PERF_EVENT_IOC_SET_OUTPUT),
	NAMED(PERF_EVENT_IOC_SET_FILTER), NAMED(PERF_EVENT_IOC_ID), NAMED(PERF_EVENT_IOC_SET_BPF),

	NAMED(UFFDIO_API), NAMED(UFFDIO_REGISTER), NAMED(UFFDIO_UNREGISTER), NAMED(UFFDIO_WAKE),
	NAMED(UFFDIO_COPY), NAMED(UFFDIO_ZEROPAGE), NAMED(RNDGETENTCNT), NAMED(RNDADDENTROPY),
};
/* clang-format on */

const char *syscall_name(int64_t number, enum syscall_abi abi)
{
	if (abi == SYSCALL_NATIVE && (uint64_t)number < G_N_ELEMENTS(native_calls))
		return native_calls[number];
	if (abi == SYSCALL_COMPAT && (uint64_t)number < G_N_ELEMENTS(compat_calls))
		return compat_calls[number];
	return NULL;
}

static const char *macro_of(uint32_t request)
{
	if (_IOC_DIR(request) == _IOC_NONE)
		return _IOC_SIZE(request) ? NULL : "_IO";
	if (_IOC_DIR(request) == (_IOC_READ | _IOC_WRITE))
		return "_IOWR";
	if (_IOC_DIR(request) == _IOC_READ)
		return "_IOR";
	return _IOC_DIR(request) == _IOC_WRITE ? "_IOW" : NULL;
}

void ioctl_name_append(GString *text, uint32_t request)
{
	const char *macro = macro_of(request);
	unsigned int type = _IOC_TYPE(request);

	for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
		if (requests[i].number == request) {
			g_string_append(text, requests[i].name);
			return;
		}
	}
	if (!macro) {
		g_string_append_printf(text, "0x%x", request);
		return;
	}
	g_string_append_printf(text, g_ascii_isalnum(type) ? "%s('%c', 0x%x" : "%s(0x%x, 0x%x",
			       macro, type, _IOC_NR(request));
	if (_IOC_DIR(request) != _IOC_NONE)
		g_string_append_printf(text, ", %u", _IOC_SIZE(request));
	g_string_append_c(text, ')');
}
