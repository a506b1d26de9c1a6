/* HotSpot, the JVM of OpenJDK: recognises its library, and hands each read to its reader. */
#include "symbols/runtime/hotspot/code_maps.h"
#include "symbols/runtime/hotspot/frames.h"
#include "symbols/runtime/hotspot/method.h"
#include "symbols/runtime/vms.h"

/* As in "OpenJDK 64-Bit Server VM (17.0.9+9) for linux-amd64 JRE (17.0.9+9), built on". */
#define BEFORE_VERSION " JRE ("

struct hotspot_binary {
	struct vm_binary base;
	struct hotspot_exports exports;
};

/* If the file does not tell, the process will. */
static bool may_be_known_version(const struct elf_file *file)
{
	struct elf_section constants;
	const uint8_t *found;
	uint64_t version;

	if (!elf_file_read(file, ".rodata", &constants))
		return true;
	found = memmem(constants.data.bytes, constants.data.size, BEFORE_VERSION,
		       strlen(BEFORE_VERSION));
	if (!found)
		return true;
	constants.data.at = found - constants.data.bytes + strlen(BEFORE_VERSION);
	version = g_ascii_strtoull(cursor_string(&constants.data), NULL, 10);
	return !version || (version >= HOTSPOT_VERSION_MIN && version <= HOTSPOT_VERSION_MAX);
}

static struct vm_binary *hotspot_detect(const struct elf_file *file)
{
	struct hotspot_binary binary = {};

	if (!hotspot_exports_find(file, &binary.exports))
		return NULL;
	binary.base.supported =
		file->header.e_ident[EI_CLASS] == ELFCLASS64 && may_be_known_version(file);
	return g_memdup2(&binary, sizeof(binary));
}

static void *hotspot_attach(const struct vm_process *process)
{
	const struct hotspot_binary *binary = (const struct hotspot_binary *)process->binary;

	return hotspot_jvm_new(process->memory, &binary->exports, process->bias);
}

static void hotspot_detach(void *state)
{
	hotspot_jvm_free(state);
}

static struct vm_entry *hotspot_read(const struct vm_process *process, struct vm_key key)
{
	if (key.kind == HOTSPOT_KEY_STUB_RULE)
		return hotspot_stub_rule_read(process->memory, key);
	hotspot_methods_begin(process->state, process->memory, key.hints[0]);
	if (key.kind == HOTSPOT_KEY_BLOB)
		return hotspot_blob_read(process->state, process->memory, key.address);
	return hotspot_method_read(process->state, process->memory, key.address);
}

const struct vm_ops hotspot_vm = {
	.name = "java",
	.file_prefixes = (const char *const[]){ "libjvm.so", "java", NULL },
	.detect = hotspot_detect,
	.attach = hotspot_attach,
	.detach = hotspot_detach,
	.read = hotspot_read,
	.step = hotspot_step,
};
