/* The kernel's code: from its memory, which has the patches that really run, or else its files. */
#include <errno.h>

#include "symbols/core/arch.h"
#include "symbols/core/build_id.h"
#include "symbols/disasm/origins.h"
#include "symbols/fs/open_in_root.h"
#include "symbols/kernel/bpf_programs.h"
#include "symbols/kernel/kallsyms_table.h"
#include "symbols/kernel/kernel_region.h"
#include "symbols/kernel/ko_file.h"
#include "symbols/kernel/running_kernel.h"
#include "symbols/kernel/vmlinux.h"

#define KCORE_PATH "/proc/kcore"
#define UNPATCHED "read from a file: the kernel patches some instructions as it loads them"

static bool is_all_zeros(const struct machine_code *code)
{
	return !code->bytes[0] && !memcmp(code->bytes, code->bytes + 1, code->range.size - 1);
}

/* Returns why it failed, or NULL. */
static const char *read_kcore(struct machine_code *code)
{
	int fd = root_open_direct(KCORE_PATH), error = errno;
	struct elf_file *file = elf_file_open(fd);
	bool copied = file && file_code_copy(file, code->range.address, code);

	elf_file_close(file);
	if (fd < 0 && (error == EACCES || error == EPERM))
		return KCORE_PATH " takes root with CAP_SYS_RAWIO, and no lockdown";
	if (fd < 0)
		return KCORE_PATH " is missing or masked";
	/* It makes up zeros for what it cannot read. */
	if (!copied || is_all_zeros(code))
		return KCORE_PATH " lacks this address";
	code->origin = g_strdup(KCORE_PATH);
	return NULL;
}

/* Code in memory has real targets, which may lie anywhere in the kernel. */
static bool add_kernel_regions(struct machine_code *code)
{
	code->kernel_regions =
		kernel_region_list_present(code->range.module->core ?: code->range.module);
	return true;
}

static bool read_vmlinux(const struct symbol_settings *settings, const struct kernel_text *text,
			 struct machine_code *code)
{
	g_autofree char *path = NULL;
	uint64_t linked_start;
	struct elf_file *file = vmlinux_open(settings, text, &linked_start, &path);
	bool copied = file &&
		      file_code_copy(file, code->range.address - text->start + linked_start, code);

	elf_file_close(file);
	if (copied) {
		code->origin = g_steal_pointer(&path);
		code->caveat = UNPATCHED;
	}
	return copied;
}

static bool runs_now(const struct kernel_text *text)
{
	g_autofree char *running_id = running_build_id();
	struct kallsyms_table *kallsyms;
	bool same;

	if (!text->build_id || g_strcmp0(text->build_id, running_id))
		return false;
	kallsyms = kallsyms_table_read(KALLSYMS_PATH, 0);
	same = kallsyms && kallsyms_table_address_of(kallsyms, text->reference) == text->start;
	kallsyms_table_free(kallsyms);
	return same;
}

static bool read_core(const struct load_context *context, struct machine_code *code, GError **error)
{
	const struct settings *settings = context->settings;
	g_autofree char *id = vmlinux_build_id(settings, &code->range.module->identity);
	struct kernel_text text = vmlinux_text_of(code->range.module->image, id);
	const char *fault = "the recording is not known to be of the running kernel and boot";

	if ((!settings->input || runs_now(&text)) && !(fault = read_kcore(code)))
		return add_kernel_regions(code);
	if (read_vmlinux(&settings->symbols, &text, code))
		return true;
	return machine_code_fail(error, "%s, and %s", fault,
				 settings->symbols.ignore_vmlinux
					 ? "--ignore-vmlinux is set: leave it out"
					 : "no vmlinux of this build has the code: install the "
					   "kernel's debug package, or give -k FILE");
}

static bool read_module(const struct load_context *context, struct machine_code *code,
			GError **error)
{
	const struct module *module = code->range.module;
	g_autofree char *name = kernel_region_module_name(module);
	g_autofree char *id = build_id_of(&module->identity);
	const char *fault = "a recording holds no code";
	struct elf_file *file;
	bool copied;

	if (context->settings->input && !id)
		return machine_code_fail(error,
					 "the recording has no build id to know the file of %s by: "
					 "use perf record --buildid-all",
					 module->name);
	if (!context->settings->input) {
		fault = read_kcore(code);
		/* It was there when it was sampled, so if it still is, it was in between. */
		if (running_module_id(name) != module->identity.inode)
			fault = "it has been unloaded";
		else if (!fault)
			return add_kernel_regions(code);
		g_clear_pointer(&code->origin, g_free);
	}
	file = id ? ko_file_open(&context->settings->symbols, name, id, &code->origin) : NULL;
	copied = file && ko_code_copy(file, code);
	elf_file_close(file);
	code->caveat = UNPATCHED;
	return copied || machine_code_fail(error,
					   "%s: %s, and no .ko of its build has the code: install "
					   "it under /lib/modules or --symfs, and run depmod",
					   module->name, fault);
}

/* The kernel hands out the bytes that kcore has, and vouches that they are this program's. */
static bool read_program(const struct load_context *context, struct machine_code *code,
			 GError **error)
{
	const struct module *module = code->range.module;
	struct bpf_function function = { module->identity.inode, module->mapped_at,
					 code->range.address, code->range.size };

	if (context->settings->input)
		return machine_code_fail(error, "ktop reads no BPF code from a recording: "
						"annotate the program while it is loaded");
	if (!bpf_programs_copy(&function, code->bytes))
		return machine_code_fail(error, "this is a trampoline, or a BPF program that has "
						"been unloaded, or ktop lacks CAP_SYS_ADMIN: "
						"annotate a loaded program, as root");
	code->origin = g_strdup("the loaded BPF program");
	code->machine = ARCH_ELF_MACHINE;
	return add_kernel_regions(code);
}

bool kernel_code_read(const struct load_context *context, struct machine_code *code, GError **error)
{
	const struct module *module = code->range.module;

	if (module->image->reference_symbol)
		return read_core(context, code, error);
	if (!strcmp(module->name, BPF_OWNER))
		return read_program(context, code, error);
	if (strcmp(module->name, "[kernel]") != 0)
		return read_module(context, code, error);
	return machine_code_fail(error, "the kernel rewrites this trampoline without notice, so "
					"the code that ran is unknown: annotate what it calls");
}
