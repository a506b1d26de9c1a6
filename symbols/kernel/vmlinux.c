#include "symbols/kernel/vmlinux.h"

#include <errno.h>
#include <unistd.h>

#include "symbols/core/build_id.h"
#include "symbols/dwarf/dwarf_index.h"
#include "symbols/fs/open_in_root.h"
#include "symbols/kernel/kernel_symtab.h"
#include "symbols/kernel/leaf_caller.h"
#include "symbols/kernel/running_kernel.h"
#include "symbols/load/debug_file.h"

/* The kernel's release goes between the two halves. */
static const struct {
	const char *before;
	const char *after;
} standard_paths[] = {
	{ "/usr/lib/debug/boot/vmlinux-", "" },
	{ "/usr/lib/debug/boot/vmlinux-", ".debug" },
	{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
	{ "/lib/modules/", "/build/vmlinux" },
	{ "/lib/modules/", "/vmlinux" },
	{ "/boot/vmlinux-", "" },
};

struct image *vmlinux_image_new(const char *reference_symbol, uint64_t start, uint64_t end,
				uint64_t linked_start)
{
	GArray *segments = g_array_new(false, false, sizeof(struct segment));
	struct segment text = { start, end - start, linked_start };
	struct image *image = image_new(g_array_append_val(segments, text));

	image->reference_symbol = g_intern_string(reference_symbol);
	return image;
}

char *vmlinux_build_id(const struct settings *settings, const struct file_identity *recorded)
{
	return settings->input ? build_id_of(recorded) : running_build_id();
}

struct kernel_text vmlinux_text_of(const struct image *core, const char *build_id)
{
	const struct segment *text = &g_array_index(core->segments, struct segment, 0);

	return (struct kernel_text){ build_id,	   core->reference_symbol,
				     text->offset, text->offset + text->size,
				     NULL,	   false };
}

static bool find_reference(const struct elf_file *file, const char *name, GElf_Sym *symbol)
{
	GElf_Shdr table;
	Elf_Data *data = elf_getdata(elf_file_find_type(file, SHT_SYMTAB, &table), NULL);

	/* Global symbols come last. */
	for (int i = data ? table.sh_info : 0; gelf_getsym(data, i, symbol); i++)
		if (!g_strcmp0(elf_strptr(file->elf, table.sh_link, symbol->st_name), name))
			return true;
	return false;
}

/* perf ends the kernel's mapping at _etext, or in later versions at _edata. */
static bool has_size(const struct elf_file *file, const struct kernel_text *text)
{
	static const char *const ends[] = { "_etext", "_edata" };
	GElf_Sym start, end;

	if (!find_reference(file, text->reference, &start))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(ends); i++)
		if (find_reference(file, ends[i], &end) &&
		    end.st_value - start.st_value == text->end - text->start)
			return true;
	return false;
}

static bool is_build(const struct elf_file *file, const struct kernel_text *text)
{
	return text->by_size ? has_size(file, text) : running_is_build(file, text->build_id);
}

/* KASLR shifts all text by one offset, which any one symbol reveals. */
static struct image *read_image(const struct elf_file *file, const struct symbol_settings *settings,
				const struct kernel_text *text)
{
	struct kernel_symtab list;
	struct image *image;
	GElf_Sym linked;

	if (!find_reference(file, text->reference, &linked))
		return NULL;
	image = vmlinux_image_new(text->reference, text->start, text->end, linked.st_value);
	if (settings->source && elf_file_has_dwarf(file))
		dwarf_index_publish(image, file, NULL);
	list = kernel_symtab_begin();
	kernel_symtab_add_section(&list, file, elf_getscn(file->elf, linked.st_shndx), 0,
				  linked.st_value, linked.st_value + text->end - text->start);
	leaf_caller_publish_symtab(image, kernel_symtab_finish(&list));
	return image;
}

static struct image *load_given(const struct symbol_settings *settings,
				const struct kernel_text *text)
{
	int fd = root_open_direct(settings->vmlinux);
	const char *fault = errno == EINVAL ? "not a regular file" : g_strerror(errno);
	SCOPED_ELF struct elf_file *file = elf_file_open(fd);
	struct image *image = NULL;

	if (file && !text->build_id && !text->by_size)
		fault = "the kernel has no build id to check it by";
	else if (file && !is_build(file, text))
		fault = text->release ? "it is of another build than the recorded kernel"
				      : "it is of another build than the running kernel";
	else if (file && !text->start)
		fault = "the kernel hides where its code is";
	else if (file && !(image = read_image(file, settings, text)))
		fault = "it has no symbols";
	else if (!file && fd >= 0)
		fault = "not an ELF file (a compressed vmlinuz will not do)";
	if (!image)
		g_message("not using vmlinux %s: %s; kernel names come from kallsyms",
			  settings->vmlinux, fault);
	return image;
}

static GPtrArray *list_paths(const struct kernel_text *text)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *release = text->release ? g_strdup(text->release) : running_release();

	if (!text->by_size)
		g_ptr_array_add(paths, debug_file_path(text->build_id));
	for (size_t i = 0; i < G_N_ELEMENTS(standard_paths); i++)
		g_ptr_array_add(paths, g_strconcat(standard_paths[i].before, release,
						   standard_paths[i].after, NULL));
	return paths;
}

static struct image *load_found(const struct symbol_settings *settings,
				const struct kernel_text *text)
{
	g_autoptr(GPtrArray) paths = list_paths(text);
	int root = running_root(settings);
	struct image *image = NULL;

	for (size_t i = 0; i < paths->len && !image; i++) {
		SCOPED_ELF struct elf_file *file = elf_file_open(root_open(root, paths->pdata[i]));

		if (file && is_build(file, text) && (image = read_image(file, settings, text)))
			g_info("kernel names come from %s", (char *)paths->pdata[i]);
	}
	close(root);
	return image;
}

struct image *vmlinux_load_recorded(const struct symbol_settings *settings,
				    const struct kernel_text *text)
{
	/* For names alone, kallsyms is as good, and has been read. */
	if (settings->ignore_vmlinux || !(settings->vmlinux || settings->source || settings->symfs))
		return NULL;
	if (settings->vmlinux)
		return load_given(settings, text);
	return (text->by_size ? settings->symfs : text->build_id) && text->start
		       ? load_found(settings, text)
		       : NULL;
}

struct image *vmlinux_load(const struct symbol_settings *settings, uint64_t start, uint64_t end)
{
	g_autofree char *id = running_build_id();

	return vmlinux_load_recorded(
		settings, &(struct kernel_text){ id, "_stext", start, end, NULL, false });
}

/* Takes over the descriptor. */
static struct elf_file *open_with_code(int fd, const struct kernel_text *text,
				       uint64_t *linked_start)
{
	SCOPED_ELF struct elf_file *file = elf_file_open(fd);
	GElf_Sym linked;

	if (file && running_is_build(file, text->build_id) &&
	    elf_file_find(file, ".text", &(GElf_Shdr){}) &&
	    find_reference(file, text->reference, &linked)) {
		*linked_start = linked.st_value;
		return g_steal_pointer(&file);
	}
	return NULL;
}

struct elf_file *vmlinux_open(const struct symbol_settings *settings,
			      const struct kernel_text *text, uint64_t *linked_start, char **path)
{
	const char *tried = settings->vmlinux;
	g_autoptr(GPtrArray) paths = NULL;
	struct elf_file *file = NULL;
	int root;

	if (settings->ignore_vmlinux || !text->build_id)
		return NULL;
	if (tried)
		file = open_with_code(root_open_direct(tried), text, linked_start);
	paths = list_paths(text);
	root = running_root(settings);
	for (size_t i = 0; i < paths->len && !file; i++) {
		tried = paths->pdata[i];
		file = open_with_code(root_open(root, tried), text, linked_start);
	}
	close(root);
	*path = file ? g_strdup(tried) : NULL;
	return file;
}
