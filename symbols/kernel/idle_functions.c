#include "symbols/kernel/idle_functions.h"

#include <fnmatch.h>
#include <glib.h>

/* A pattern also covers the compiler's clones of a function, such as `name.isra.0`. */
static const struct {
	const char *pattern;
	enum kernel_role role;
} roles[] = {
	{ "asm_sysvec_*", KERNEL_INTERRUPT_ENTRY },
	{ "*common_interrupt", KERNEL_INTERRUPT_ENTRY },
	{ "el1*_irq*", KERNEL_INTERRUPT_ENTRY },
	{ "__do_softirq", KERNEL_INTERRUPT_ENTRY },
	{ "handle_softirqs", KERNEL_INTERRUPT_ENTRY },
	{ "flush_smp_call_function_queue", KERNEL_INTERRUPT_ENTRY },
	{ "*_safe_halt", KERNEL_IDLE_LOOP },
	{ "*cpu_idle", KERNEL_IDLE_LOOP },
	{ "*do_idle", KERNEL_IDLE_LOOP },
	{ "default_idle", KERNEL_IDLE_LOOP },
	{ "poll_idle", KERNEL_IDLE_LOOP },
	{ "schedule_idle", KERNEL_IDLE_LOOP },
	{ "*idle_call", KERNEL_IDLE_LOOP },
	{ "*idle_enter*", KERNEL_IDLE_LOOP },
	{ "*idle_exit", KERNEL_IDLE_LOOP },
	{ "acpi_idle_*", KERNEL_IDLE_LOOP },
	{ "acpi_processor_ffh_cstate_enter", KERNEL_IDLE_LOOP },
	{ "cpu_idle_poll", KERNEL_IDLE_LOOP },
	{ "cpu_startup_entry", KERNEL_IDLE_LOOP },
	{ "cpuidle_*", KERNEL_IDLE_LOOP },
	{ "intel_idle*", KERNEL_IDLE_LOOP },
	{ "io_idle", KERNEL_IDLE_LOOP },
	{ "menu_select", KERNEL_IDLE_LOOP },
	{ "mwait_idle*", KERNEL_IDLE_LOOP },
	{ "tick_nohz_idle_*", KERNEL_IDLE_LOOP },
	{ "xen_hypercall_sched_op", KERNEL_IDLE_LOOP },
	{ "*_idle", KERNEL_IDLE_LIKE },
	{ "finish_task_switch", KERNEL_IDLE_LIKE },
};

enum kernel_role kernel_role_of(const char *function)
{
	g_autofree char *name = g_strndup(function, strcspn(function, ". "));

	for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
		if (!fnmatch(roles[i].pattern, name, 0))
			return roles[i].role;
	return KERNEL_ORDINARY;
}
