#include "display/text/diagnostic_advice.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>

#define SHARE_MIN 0.01
#define SAMPLES_MIN 10
#define DUMP_FACTOR 4

#define UNNAMED "of samples have no name"
#define UNNAMED_CALLER "of stacks have a caller with no name"
#define SCRIPTLESS "of samples show an interpreter, not its script"
#define LINELESS "of samples have no source line"
#define INLINED "of samples may be in inlined functions that are not shown"
#define TRUNCATED "of stacks are truncated"
#define BROKEN "of stacks are broken"

/* With waits, a share is one of time. */
static const char *const timed_effects[][2] = {
	{ UNNAMED, "of the time has no name" },
	{ UNNAMED_CALLER, "of the time has a caller with no name" },
	{ SCRIPTLESS, "of the time shows an interpreter, not its script" },
	{ LINELESS, "of the time has no source line" },
	{ INLINED, "of the time may be in inlined functions that are not shown" },
	{ TRUNCATED, "of the time has a truncated stack" },
	{ BROKEN, "of the time has a broken stack" },
};

/*
 * In these texts %n is the subject's name, %f its file and %p its pid; %d is the size of the dump,
 * and %D a larger one. %P is the package with the subject's debug symbols. %F, %G and %U are a
 * sentence from `build_advice`, or nothing.
 */
struct advice {
	const char *effect;
	const char *cause;
	const char *cure;
	double share_min; /* if it takes more than SHARE_MIN to matter */
	bool counted;	  /* it has a count rather than a share, and always matters */
	bool quiet;	  /* told only on request, as there is nothing to do */
};

/* clang-format off */
static const struct advice advices[DIAG_REASON_COUNT] = {
	[DIAG_NAME_LOADING] = { UNNAMED, "%n is still being read",
		"Its names will reach past samples too.", .quiet = true },
	[DIAG_NAME_LATE] = { UNNAMED, "%n was not read in time",
		"The machine is busy, or a file system is slow. Give ktop longer, with a larger -d or "
		"--duration." },
	[DIAG_STRIPPED] = { UNNAMED, "%n is stripped",
		"Install %P, try --debuginfod, or run an unstripped build." },
	[DIAG_VDSO] = { UNNAMED, "the vDSO names only its entry points",
		"Its code mostly reads clocks; -g shows who calls it.", .quiet = true },
	[DIAG_FILE_GONE] = { UNNAMED, "%n is gone or has changed",
		"No file in reach is the %f that was mapped. Root can read a deleted file while its "
		"process lives; else restart the program." },
	[DIAG_NAMES_TOO_LARGE] = { UNNAMED, "the tables of %n are too large",
		"They pass 2 GB, 16 million functions, or 32 times the bytes that the file stores. "
		"It may be damaged." },
	[DIAG_NAMES_MEMORY] = { UNNAMED, "the symbols of %n do not fit in memory",
		"Raise --symbol-memory, or profile fewer programs." },
	[DIAG_FILE_DENIED] = { UNNAMED, "%n may not be read",
		"Run ktop as root to read %f." },
	[DIAG_NO_MAPPING] = { UNNAMED, "the mappings of %n are unknown",
		"It ended before they were read, is outside ktop's pid namespace, or is another "
		"user's. Run ktop as root on the host, and start it before the program." },
	[DIAG_NO_JIT_MAP] = { UNNAMED, "%n (%p) has no JIT map",
		"Have its runtime write /tmp/perf-%p.map, as .NET does with `DOTNET_PerfMapEnabled=3` "
		"and Erlang with `+JPperf map`." },
	[DIAG_JIT_MAP_REFUSED] = { UNNAMED, "the JIT map of %n (%p) is refused",
		"A map must be a regular file of the process's owner, readable and not too large. "
		"Remove a stale perf-PID.map from its /tmp, and have it written again." },
	[DIAG_NOT_IN_JIT_MAP] = { UNNAMED, "the JIT map of %n (%p) did not name them",
		"The code may be newer than the map, or the map too large to read in time. An address "
		"that two functions may have had gets no name." },
	[DIAG_KERNEL_HIDDEN] = { UNNAMED, "kernel addresses are hidden",
		"Run ktop as root or with CAP_SYSLOG, with the sysctl kernel.kptr_restrict at 0 or 1." },
	[DIAG_NOT_IN_KERNEL] = { UNNAMED, "the kernel lists no symbol there",
		"For BPF programs, set the sysctl net.core.bpf_jit_kallsyms to 1. A file given with "
		"--kallsyms must be of the running kernel." },
	[DIAG_OTHER_KERNEL] = { UNNAMED, "no symbols of the recorded kernel are here",
		"Give its vmlinux with -k or its /proc/kallsyms with --kallsyms, or bring ~/.debug "
		"along with `perf archive`. Modules need the kallsyms of the same boot." },
	[DIAG_RECORDED_JIT] = { UNNAMED, "%n (%p) ran generated code",
		"Put its map at /tmp/perf-%p.map, or for a jitdump run `perf inject --jit`. `ktop "
		"--record` names Java and node with neither." },
	[DIAG_OUT_OF_REACH] = { UNNAMED, "%n runs a guest or a foreign vDSO",
		"To name a guest's code, run ktop inside the guest." },
	[DIAG_NAME_NOT_GIVEN] = { UNNAMED, "the profile has only addresses for %n",
		"Have pprof name them: `pprof -proto BINARY PROFILE` writes a profile with names." },
	[DIAG_INTERPRETER] = { UNNAMED, "the interpreter in %n is stripped",
		"This is its own C code. -g shows which function of the script it works for.",
		.quiet = true },
	[DIAG_INLINING_HIDDEN] = { INLINED, "the JVM of %n describes only calls and safepoints",
		"To tell them from their callers, start java with -XX:+UnlockDiagnosticVMOptions "
		"-XX:+DebugNonSafepoints.", .share_min = 0.1 },
	[DIAG_CODE_UNREAD] = { UNNAMED, "script code in %n was gone before it was read",
		"That happens as a process ends, or while it makes, moves and frees much code. The "
		"named frames around it in a stack (-g) are true." },

	[DIAG_BPF_DENIED] = { SCRIPTLESS, "ktop may not load BPF for %n",
		"Run ktop as root, or with CAP_BPF, CAP_PERFMON and CAP_SYS_PTRACE. `ktop --check` "
		"has the reason." },
	[DIAG_BPF_REFUSED] = { SCRIPTLESS, "the kernel refuses the BPF for %n",
		"It takes Linux 5.10 or later with BTF, and no lockdown. `ktop --check` has the "
		"kernel's reason." },
	[DIAG_RUNTIME_UNKNOWN] = { SCRIPTLESS, "this build of %n is unknown",
		"ktop reads CPython 3.8 to 3.15, PHP 7.4 to 8.5, Ruby 3.1 to 4.0 and Perl 5.32 to "
		"5.44, in their usual builds." },
	[DIAG_MEMORY_DENIED] = { SCRIPTLESS, "the memory of %n may not be read",
		"Run ktop as root, or with CAP_SYS_PTRACE too." },
	[DIAG_RECORDED_SCRIPT] = { SCRIPTLESS, "a perf.data lacks the frames of %n",
		"Profile it live, or record it with `ktop --record`." },

	[DIAG_NO_DWARF] = { LINELESS, "%n has no DWARF",
		"Install %P, or try --debuginfod.%G" },
	[DIAG_NOT_IN_DWARF] = { LINELESS, "the DWARF of %n lacks that code",
		"Its static libraries need DWARF too, and stubs that the linker makes never have "
		"lines.%G" },
	[DIAG_ZSTD_DWARF] = { LINELESS, "the DWARF of %n is compressed with zstd",
		"The ktop that made the recording could not read that. Record it again." },
	[DIAG_NO_DWO_FILE] = { INLINED, "a .dwo file of %n is missing",
		"Put this build's .dwo files or its .dwp beside %f, with the same owner." },
	[DIAG_NO_DWZ_FILE] = { LINELESS, "the dwz file of %n is missing",
		"Install the file that `readelf -p .gnu_debugaltlink` names for %f or its debug "
		"file." },
	[DIAG_BAD_DWARF] = { LINELESS, "the DWARF of %n cannot be read",
		"It is damaged. Install it again." },
	[DIAG_DWARF_TOO_LARGE] = { LINELESS, "the DWARF of %n is too large",
		"It claims over 32 times the bytes that the file stores. If it is compressed, unpack "
		"it with `objcopy --decompress-debug-sections`." },
	[DIAG_DWARF_MEMORY] = { LINELESS, "the DWARF of %n does not fit in memory",
		"Raise --symbol-memory, or profile fewer programs." },
	[DIAG_DWARF_CHANGED] = { LINELESS, "the DWARF of %n has changed or become unreadable",
		"Large DWARF is read as it is needed. Replace such a file by renaming, not by "
		"writing to it." },
	[DIAG_KERNEL_LINES] = { LINELESS, "there is no DWARF for that kernel code",
		"Install the kernel's debug symbols, or give its vmlinux with -k. Modules and BPF "
		"programs never have lines." },
	[DIAG_GENERATED_LINES] = { LINELESS, "JIT code and the vDSO have none",
		"Sort by symbol to tell their functions apart.", .quiet = true },
	[DIAG_LINES_NOT_GIVEN] = { LINELESS, "the input has none",
		"ktop writes lines into a profile only with --inline or --sort srcline." },
	[DIAG_INTERPRETER_LINES] = { LINELESS, "they are in the C code of %n",
		"With -g, Total counts them for the line of the script that they work for.",
		.quiet = true },
	[DIAG_SCRIPT_LINES] = { LINELESS, "built-in functions of %n have none",
		"Sort by symbol to tell them apart.", .quiet = true },

	[DIAG_MAX_STACK] = { TRUNCATED, "%n passes ktop's limit on frames",
		"Raise --max-stack." },
	[DIAG_KERNEL_MAX_STACK] = { TRUNCATED, "%n passes the kernel's limit on frames",
		"Raise the sysctl kernel.perf_event_max_stack, or use --call-graph=dwarf, where it "
		"limits only kernel frames." },
	[DIAG_DUMP_GROWING] = { TRUNCATED, "%n did not fit the stack dump",
		"ktop grows the dump by itself when many are cut. It is now %d bytes.",
		.quiet = true },
	[DIAG_DUMP_FULL] = { TRUNCATED, "%n needs a dump above %d bytes",
		"Use --call-graph=dwarf,%D." },
	[DIAG_DUMP_LARGEST] = { TRUNCATED, "%n does not fit the largest dump",
		"Past the dump, ktop can follow only frame pointers.%F" },
	[DIAG_DUMP_RECORDED] = { TRUNCATED, "%n did not fit the dump of that moment",
		"It may still have been growing. Give --call-graph=dwarf,SIZE a larger size." },
	[DIAG_STACK_UNREAD] = { TRUNCATED, "the stack of %n is out of reach",
		"It is deeper than any dump, paged out, or goes on in another stack.%F" },
	[DIAG_STACK_NOT_TAKEN] = { TRUNCATED, "%n was recorded without stacks for a time",
		"Those samples count for no caller. Leave that time out with --since or --until." },
	[DIAG_SCRIPT_CUT] = { TRUNCATED, "a script's stack is deeper than ktop copies",
		"It takes the innermost 512 frames, or fewer if their names are long." },
	[DIAG_FRAMES_ON_HEAP] = { TRUNCATED, "virtual threads of %n have yielded",
		"The JVM keeps their outer frames on the heap until they are returned to. Self is "
		"right, but Total is too low for those callers." },
	[DIAG_CALLS_DROPPED] = { TRUNCATED, "the CPU's call stack ends in %n",
		"It holds only the newest calls, and none from before sampling began. Use "
		"--call-graph=dwarf for whole stacks." },

	[DIAG_NO_FRAME_POINTER] = { BROKEN, "code in %n lacks frame pointers",
		"--call-graph=dwarf needs none.%F" },
	[DIAG_COMPAT_FRAME_POINTER] = { BROKEN, "code in %n lacks frame pointers",
		"32-bit code is unwound by them alone.%F" },
	[DIAG_JIT_FRAME_POINTER] = { BROKEN, "JIT code in %n (%p) lacks frame pointers",
		"Have its runtime keep them, or put unwind tables in its jitdump and use "
		"--call-graph=dwarf." },
	[DIAG_NO_CFI] = { BROKEN, "%n runs code without unwind tables",
		"Its debug symbols may have them.%U" },
	[DIAG_BAD_CFI] = { BROKEN, "an unwind table in %n cannot be followed",
		"If the program has frame pointers, try --call-graph=fp." },
	[DIAG_STRAY_CALLER] = { BROKEN, "%n has frames outside its known mappings",
		"Its mappings were missed, its unwind tables are wrong, or a return is probed. Run ktop "
		"as root on the host, or try --call-graph=fp." },
	[DIAG_CALLER_SKIPPED] = { BROKEN, "a caller in %n may be left out",
		"A function had no frame then, and no table tells its caller. The frames shown are "
		"true.", .quiet = true },
	[DIAG_SCRIPT_UNREAD] = { BROKEN, "an interpreter's frames could not be read",
		"ktop had only just seen the process, or it was changing them just then.", .quiet = true },
	[DIAG_SCRIPT_JIT] = { BROKEN, "JIT code in %n hides its native callers",
		"The script's frames are all there. Only the C frames around them are missing." },
	[DIAG_TABLE_LOADING] = { BROKEN, "unwind tables for %n were still being read",
		"Later stacks will have them.", .quiet = true },

	[DIAG_LOST] = { "of samples are lost", "ktop did not keep up",
		"Use a larger -m or a lower rate (-F, -c). If the reader of the output is slow, "
		"raise --history." },
	[DIAG_DROPPED] = { "of samples are lost", "they fell into other BPF work",
		"The kernel drops those while ktop's BPF program reads scripts. To see them, use "
		"--runtimes=off." },
	[DIAG_THROTTLED] = { "of samples were not taken", "the kernel limited the sampling rate",
		"Use a lower -F or a larger -c, or raise the sysctl "
		"kernel.perf_event_max_sample_rate." },
	[DIAG_RATE_LIMITED] = { "of waits had their stacks thinned out", "threads switch too often",
		"Times are exact, and each such wait borrows the stack of a like one in its thread. "
		"For more stacks, choose fewer threads with -p or -t." },
	[DIAG_UNWATCHED] = { "of the time was not watched", "the probe costs more than --max-overhead",
		"Counts are estimates, and too low if the probe slows the program down. "
		"--max-overhead 0 keeps it in." },
	[DIAG_MULTIPLEXED] = { "of the time had no counter", "the PMU has too few for all its events",
		"Periods and rates are scaled up. Name fewer events, or stop other profilers." },
	[DIAG_SHORT_TASKS] = { "of samples, roughly, were not taken", "tasks end between two samples",
		"Add -a, which samples the CPUs rather than each task, or use a higher -F." },
	[DIAG_LOST_TRACKING] = { "records of tasks and mappings were lost",
		"ktop did not keep up, or a CPU came online",
		"Short-lived processes from that time may have no names; the others are read from "
		"/proc again.", .counted = true },
	[DIAG_PREEXISTING_CHILDREN] = { "of the target's children cannot be seen",
		"-p follows only those born later",
		"Name them too, as in -p $(pgrep -d, NAME), or use -G or --comms.", .counted = true },
};

static const struct build_advice {
	const char *frame_pointers;
	const char *dwarf;
	const char *unwind_tables;
} build_advice[] = {
	[TOOLCHAIN_C] = {
		" To keep frame pointers, build it and its libraries with -fno-omit-frame-pointer.",
		" If it is your own, build it with -g.",
		" If it is your own, build that code with -fasynchronous-unwind-tables or "
		"-fno-omit-frame-pointer." },
	[TOOLCHAIN_GO] = { "", " If it is your own, build it without -ldflags=-s or -w.", "" },
	[TOOLCHAIN_RUST] = {
		" To keep frame pointers, build it with -C force-frame-pointers=yes.",
		" If it is your own, set debug = 1 in its Cargo profile.",
		" If it is your own, build it with -C force-unwind-tables=yes." },
	[TOOLCHAIN_OTHER] = { "", "", "" },
};

#define RECORDED_JIT "Its runtime had not named that code by the time it was recorded."

/* In place of the cures that act on a running program. */
static const char *const recorded_cures[DIAG_REASON_COUNT] = {
	[DIAG_NAME_LATE] = "The machine was busy, or a file system was slow.",
	[DIAG_FILE_GONE] = ("No file in reach was the %f that was mapped. For a perf.data, bring "
		"it along with `perf archive`, or give its root with --symfs."),
	[DIAG_NO_MAPPING] = "The input does not tell what that process had mapped.",
	[DIAG_NO_JIT_MAP] = RECORDED_JIT,
	[DIAG_NOT_IN_JIT_MAP] = RECORDED_JIT,
	[DIAG_JIT_FRAME_POINTER] = "The input does not have the callers of that code.",
};

#define NODE_MAP \
	"Start it as `node --perf-basic-prof`. Only WebAssembly needs that if ktop knows the " \
	"version and may read its memory, unless --runtimes=off."
#define JAVA_STACKS \
	"Start it with -XX:+PreserveFramePointer. --call-graph=dwarf needs no such flag where " \
	"ktop reads the running JVM."
#define DOTNET_MAP "Start it with `DOTNET_PerfMapEnabled=3` in its environment."
#define ERLANG_MAP "Start it as `erl +JPperf map`, or put that in ERL_FLAGS."

/* Where the subject's name or its file tells which cure applies. */
static const struct special_cure {
	enum diagnostic_reason reason;
	const char *subject; /* a glob */
	const char *cure;
} special_cures[] = {
	{ DIAG_STRIPPED, "libc.so.6",
	  "Install libc6-dbg (Debian, Ubuntu) or glibc-debuginfo (Fedora, RHEL, SUSE) where the "
	  "program runs, or try --debuginfod." },
	{ DIAG_RUNTIME_UNKNOWN, "libjvm.so",
	  "ktop reads HotSpot 11 to 25. For another JVM, run `jcmd PID Compiler.perfmap`." },
	{ DIAG_RUNTIME_UNKNOWN, "*node*",
	  "ktop reads node 18, 20, 22 and 24 to 26. Start another as `node --perf-basic-prof`." },
	{ DIAG_NO_JIT_MAP, "node", NODE_MAP },
	{ DIAG_NO_JIT_MAP, "*MainThread", NODE_MAP }, /* node from 24 on */
	{ DIAG_NO_JIT_MAP, "java",
	  "ktop needs none for HotSpot 11 to 25 if it may read its memory, unless --runtimes=off. "
	  "Otherwise run `jcmd %p Compiler.perfmap`." },
	{ DIAG_NO_JIT_MAP, "dotnet", DOTNET_MAP },
	{ DIAG_NO_JIT_MAP, DOTNET_CODE_FILE, DOTNET_MAP },
	{ DIAG_NO_JIT_MAP, "beam.smp", ERLANG_MAP },
	{ DIAG_NO_JIT_MAP, ERLANG_CODE_FILE, ERLANG_MAP },
	{ DIAG_NO_JIT_MAP, "luajit*",
	  "LuaJIT has no flag for one. Build it with `make XCFLAGS=-DLUAJIT_USE_PERFTOOLS`." },
	{ DIAG_NO_JIT_MAP, "python3*", "Start it as `python3 -X perf` (3.12 or later)." },
	{ DIAG_JIT_FRAME_POINTER, "php*", "PHP's frames are shown all the same, once ktop reads them." },
	{ DIAG_NOT_IN_JIT_MAP, "java", "Run `jcmd %p Compiler.perfmap` again." },
	{ DIAG_NO_FRAME_POINTER, "java", JAVA_STACKS },
	{ DIAG_JIT_FRAME_POINTER, "java", JAVA_STACKS },
	{ DIAG_JIT_FRAME_POINTER, "python3*",
	  "Use `python3 -X perf_jit` (3.13 or later) with --call-graph=dwarf, or a Python built with "
	  "-fno-omit-frame-pointer." },
	{ DIAG_JIT_FRAME_POINTER, "beam.smp",
	  "`erl +JPperf map` keeps them. Even so, a stack ends where its Erlang process began." },
	{ DIAG_JIT_FRAME_POINTER, "luajit*", "LuaJIT cannot keep them, so a trace has no callers." },
};
/* clang-format on */

bool advice_matters(const struct diagnostic *problem)
{
	if (advices[problem->reason].counted)
		return true;
	return !advices[problem->reason].quiet &&
	       problem->share >= MAX(SHARE_MIN, advices[problem->reason].share_min) &&
	       (problem->of_time || problem->samples >= SAMPLES_MIN);
}

enum advice_scope advice_scope(const struct diagnostic *problem)
{
	if (problem->reason >= DIAG_LOST)
		return ADVICE_SAMPLES;
	return problem->reason >= DIAG_MAX_STACK ? ADVICE_CALLERS : ADVICE_NAMES;
}

static void fill_in(GString *out, char code, const struct diagnostic *problem,
		    const struct event_info *info, const struct file_package *package)
{
	if (code == 'F')
		g_string_append(out, build_advice[problem->toolchain].frame_pointers);
	else if (code == 'G')
		g_string_append(out, build_advice[problem->toolchain].dwarf);
	else if (code == 'U')
		g_string_append(out, build_advice[problem->toolchain].unwind_tables);
	else if (code == 'P' && package)
		g_string_append_printf(out, "the debug symbols of the package %s (usually %s)",
				       package->name, package->debug_name);
	else if (code == 'P')
		/* The screen lists all such files over one cure, so there it names none. */
		g_string_append_printf(out,
				       "the debug symbols of the package that has %s (`dpkg -S` or "
				       "`rpm -qf` tells which)",
				       info->run->options.batch ? problem->path ?: problem->subject
								: "the file");
	else if (code == 'n')
		g_string_append(out, problem->subject);
	else if (code == 'f')
		g_string_append(out, problem->path ?: problem->subject);
	else if (code == 'p')
		g_string_append_printf(out, "%d", problem->pid);
	else if (code == 'd')
		g_string_append_printf(out, "%u", info->status->dump_size);
	else
		g_string_append_printf(out, "%u",
				       MIN(DUMP_FACTOR * info->status->dump_size, DUMP_SIZE_LIMIT));
}

static char *expand(const char *text, const struct diagnostic *problem,
		    const struct event_info *info, const struct file_package *package)
{
	GString *out = g_string_new(NULL);

	for (; *text; text++) {
		if (*text == '%')
			fill_in(out, *++text, problem, info, package);
		else
			g_string_append_c(out, *text);
	}
	return g_string_free(out, false);
}

static const char *effect_of(const struct diagnostic *problem)
{
	const char *effect = problem->in_caller ? UNNAMED_CALLER : advices[problem->reason].effect;

	for (size_t i = 0; problem->of_time && i < G_N_ELEMENTS(timed_effects); i++)
		if (!strcmp(effect, timed_effects[i][0]))
			return timed_effects[i][1];
	return effect;
}

char *advice_finding(const struct diagnostic *problem, const struct event_info *info)
{
	const struct advice *advice = &advices[problem->reason];
	const char *effect = effect_of(problem);
	g_autofree char *cause = expand(advice->cause, problem, info, NULL);

	if (advice->counted)
		return g_strdup_printf("%" PRIu64 " %s: %s.", problem->samples, effect, cause);
	if (problem->share < SHARE_MIN)
		return g_strdup_printf("<1%% %s: %s.", effect, cause);
	/* 100% means all. */
	return g_strdup_printf("%.0f%% %s: %s.",
			       problem->share < 1 ? fmin(100 * problem->share, 99) : 100.0, effect,
			       cause);
}

static const char *cure_of(const struct diagnostic *problem)
{
	for (size_t i = 0; i < G_N_ELEMENTS(special_cures); i++) {
		const struct special_cure *special = &special_cures[i];

		if (special->reason == problem->reason &&
		    (!fnmatch(special->subject, problem->subject, 0) ||
		     !fnmatch(special->subject, problem->path ?: "", 0)))
			return special->cure;
	}
	return advices[problem->reason].cure;
}

bool advice_names_package(const struct diagnostic *problem)
{
	return strstr(cure_of(problem), "%P");
}

char *advice_recorded_filter(const char *filter)
{
	return g_strconcat("Only what passed a filter was recorded: ", filter, NULL);
}

char *advice_cure(const struct diagnostic *problem, const struct event_info *info,
		  const struct file_package *package)
{
	const char *recorded = info->run->settings->input ? recorded_cures[problem->reason] : NULL;
	g_autofree char *cure = expand(recorded ?: cure_of(problem), problem, info, package);

	if (!recorded && info->run->resolved && !info->run->foreign &&
	    !advices[problem->reason].quiet && problem->reason != DIAG_STACK_NOT_TAKEN)
		return g_strconcat(cure, " This recording stays as it is.", NULL);
	return g_steal_pointer(&cure);
}
