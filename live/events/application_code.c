#include "live/events/application_code.h"

#include "live/events/name_list.h"
#include "live/events/wait_payload.h"
#include "symbols/core/demangle.h"

static const char SYSTEM_OBJECTS[] =
	"libc libc-* ld ld-* libpthread* librt librt-* libdl libdl-* libstdc++ libc++* libgcc_s "
	"libgomp libglib-* libgio-* libuv libev libevent* libaio liburing libssl libapr-* "
	"libsystemd* libjvm libjava libjli libnio libnet libnode libpython* python python2 python3 "
	"libruby* ruby ruby2 ruby3 libperl perl libcoreclr [vdso]";

/* For a static program, which has the C library in its own file. */
static const char LIBC_FUNCTIONS[] =
	"start start_thread start_main* start_call_main clone clone3 syscall* internal_syscall* "
	"futex_* lll_* pthread_* gthread_* sem_wait* sem_timedwait* new_sem_wait* poll ppoll select "
	"pselect epoll_wait epoll_pwait* nanosleep clock_nanosleep sleep usleep pause sigsuspend "
	"sigtimedwait wait4 waitid waitpid accept accept4 connect recv recvfrom recvmsg send sendto "
	"sendmsg read readv pread pread64 write writev pwrite pwrite64 fsync fdatasync flock uv_*";

/* What every wait of PostgreSQL, or every one for a lock, goes through. */
static const char POSTGRES_WAITS[] =
	"WaitEventSetWait* WaitLatch* ProcSleep WaitOnLock LockAcquire* PGSemaphoreLock "
	"LWLockAcquire* ConditionVariable* pg_usleep SetLatch ProcWakeup ProcLockWakeup "
	"PGSemaphoreUnlock LWLockRelease";

/* How the functions of C++'s library start that have a program's lambda inlined. */
static const char LAMBDA_HOSTS[] = "std::thread::_State_impl< std::_Function_handler<";

/* How the names of standard libraries start. NULL stands for native code. */
static const struct {
	const char *dso;
	const char *prefixes;
} standard_names[] = {
	{ NULL, "std:: core:: alloc:: __gnu_cxx:: parking_lot mio:: tokio:: node:: v8::" },
	{ NULL, "runtime. runtime/ syscall. internal/ sync. os. net. time. io. bufio." },
	{ "[java]", "java. javax. jdk. sun." },
	{ "[python]", "Condition. Event.wait Semaphore. Barrier. Queue.get Queue.put Queue.join "
		      "Thread. Future.result EpollSelector. _PollLikeSelector. SelectSelector. "
		      "SocketIO. socket. SSLSocket. BaseEventLoop. Popen." },
	{ "[ruby]", "Kernel# Kernel. IO# IO. Thread# Thread:: Monitor# BasicSocket# TCPServer#" },
};

static bool has_any_prefix(const char *name, const char *prefixes)
{
	while (*prefixes) {
		size_t length = strcspn(prefixes, " ");

		if (!strncmp(name, prefixes, length))
			return true;
		prefixes += length + !!prefixes[length];
	}
	return false;
}

static bool is_standard(const struct location *location)
{
	bool managed = location->kind == FRAME_MANAGED;
	g_autofree char *demangled =
		demangle_applies(location->symbol) ? demangle(location->symbol, false) : NULL;
	const char *name = demangled ?: location->symbol;

	/* Rust writes a trait's method as <Type as Trait>::method. */
	name += strspn(name, "<&");
	if (has_any_prefix(name, LAMBDA_HOSTS))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(standard_names); i++)
		if (!g_strcmp0(standard_names[i].dso, managed ? location->dso : NULL) &&
		    has_any_prefix(name, standard_names[i].prefixes))
			return true;
	if (managed)
		return false;
	/* To the list, a Go function such as select.Run would look like select.part.0. */
	return (!strchr(name, '.') &&
		name_is_among(name_without_libc_prefix(name), LIBC_FUNCTIONS)) ||
	       name_is_among(name, POSTGRES_WAITS);
}

bool location_is_application(const struct location *location)
{
	return location->kind != FRAME_KERNEL && location->dso &&
	       strcmp(location->dso, NAME_NO_STACK) && strcmp(location->dso, NAME_UNKNOWN) &&
	       !name_is_among(location->dso, SYSTEM_OBJECTS) && !is_standard(location);
}
