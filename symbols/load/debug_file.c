#include "symbols/load/debug_file.h"

#include <errno.h>
#include <unistd.h>

#include "config/base/fd.h"
#include "symbols/core/build_id.h"
#include "symbols/dwarf/dwarf_index.h"
#include "symbols/dwarf/split_dwarf.h"
#include "symbols/elf/elf_file.h"
#include "symbols/fs/open_in_root.h"

#define DEBUG_FOLDER "/usr/lib/debug"

/* Where split units are looked for, in this order. */
enum split_place {
	SPLIT_PACKAGE,
	SPLIT_AS_BUILT,
	SPLIT_BELOW_BINARY,
	SPLIT_BESIDE_BINARY,
	SPLIT_PLACE_COUNT,
};

struct finder {
	const struct debug_search *search;
	const uint8_t *build_id;
	size_t build_id_size;
	const char *link; /* the name that `origin` gives for the file, or NULL */
	const char *origin;
	bool shared;
	bool foreign_link; /* an untrusted user chose the link, which may name any path */
	GElf_Word checksum;
	struct split_dwarf *split; /* if set, the search is for its units, and `file` stays NULL */
	enum split_place place;

	struct elf_file *file;
	char *path;
	bool too_large;
};

/* The largest section of code. In a debug file it is empty, but keeps its address and size. */
static GElf_Shdr main_text(const struct elf_file *file)
{
	GElf_Shdr header, text = {};

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
		    header.sh_size > text.sh_size)
			text = header;
	return text;
}

/* A build id can be given by hand, and so be the same for any two binaries. */
static bool has_same_text(const struct elf_file *binary, const struct elf_file *debug)
{
	GElf_Shdr a = main_text(binary), b = main_text(debug);

	return !a.sh_size || !b.sh_size || (a.sh_addr == b.sh_addr && a.sh_size == b.sh_size);
}

/* dwelf_elf_gnu_debuglink() would read a section of any size. */
static const char *read_link(const struct elf_file *binary, GElf_Word *checksum)
{
	struct elf_section section;
	const char *link;

	if (!elf_file_read(binary, ".gnu_debuglink", &section))
		return NULL;
	link = cursor_string(&section.data);
	cursor_take(&section.data, -section.data.at % sizeof(*checksum));
	*checksum = cursor_unsigned(&section.data, sizeof(*checksum));
	return section.data.failed || strchr(link, '/') || strlen(link) > NAME_MAX ? NULL : link;
}

/*
 * GNU ld's build id covers DWARF but not the symbol table, so only the debuglink's checksum ties a
 * file of bare symbols to its binary. A file with DWARF need not match the checksum, as it is often
 * compressed after the link is made.
 */
bool debug_file_fits(const struct elf_file *binary, const struct elf_file *debug)
{
	GElf_Word checksum;

	return has_same_text(binary, debug) &&
	       (elf_file_has_dwarf(debug) || !read_link(binary, &checksum) ||
		checksum_of_file_is(debug, checksum));
}

static bool is_wanted(const struct finder *finder, const struct elf_file *file, const char *path)
{
	GElf_Shdr header;

	/* A link often bears the name of the stripped binary itself. */
	if (!finder->shared && !elf_file_has_dwarf(file) &&
	    (!elf_file_find_type(file, SHT_SYMTAB, &header) ||
	     elf_file_find_type(finder->search->binary, SHT_SYMTAB, &header)))
		return false;
	if (!finder->build_id_size)
		return checksum_of_file_is(file, finder->checksum);
	if (!elf_file_has_build_id(file, finder->build_id, finder->build_id_size))
		return false;
	/* The binary as it was before stripping is not the file that the link names. */
	if (!strcmp(path, finder->origin))
		return finder->shared || has_same_text(finder->search->binary, file);
	return finder->shared || debug_file_fits(finder->search->binary, file);
}

/* Anyone can forge a build id, and the names would be shown for every user of the binary. */
static bool has_fit_owner(const struct finder *finder, const struct elf_file *file)
{
	uid_t owner = file->status.st_uid;

	return !owner || owner == geteuid() || owner == finder->search->binary->status.st_uid;
}

char *debug_file_path(const char *build_id)
{
	return g_strdup_printf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
}

static char *dwo_path_at(const struct dwo_path *dwo, enum split_place place, const char *folder)
{
	g_autofree char *base = g_path_get_basename(dwo->name);

	if (place == SPLIT_BESIDE_BINARY)
		return g_build_filename(folder, base, NULL);
	if (place == SPLIT_BELOW_BINARY)
		return g_build_filename(folder, dwo->name, NULL);
	if (g_path_is_absolute(dwo->name))
		return g_strdup(dwo->name);
	return g_build_filename(g_path_is_absolute(dwo->folder) ? "/" : folder, dwo->folder,
				dwo->name, NULL);
}

static GPtrArray *list_split_paths(const struct finder *finder, const char *origin)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) missing = split_dwarf_missing(finder->split);
	g_autofree char *folder = g_path_get_dirname(origin);

	if (finder->place == SPLIT_PACKAGE) {
		g_ptr_array_add(paths, g_strconcat(origin, ".dwp", NULL));
		g_ptr_array_add(paths, g_strconcat(DEBUG_FOLDER, origin, ".dwp", NULL));
		if (g_str_has_suffix(origin, ".debug"))
			g_ptr_array_add(paths, g_strdup_printf("%.*s.dwp",
							       (int)(strrchr(origin, '.') - origin),
							       origin));
		return paths;
	}
	for (size_t i = 0; i < missing->len; i++)
		g_ptr_array_add(paths, dwo_path_at(&g_array_index(missing, struct dwo_path, i),
						   finder->place, folder));
	return paths;
}

static GPtrArray *list_debug_paths(const struct finder *finder, const char *origin)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *folder = g_path_get_dirname(origin);
	g_autofree char *build_id = build_id_text(finder->build_id, finder->build_id_size);
	const char *link = finder->link;

	if (link)
		g_ptr_array_add(paths, g_build_filename(link[0] == '/' ? "/" : folder, link, NULL));
	if (link && !finder->shared) {
		g_ptr_array_add(paths, g_build_filename(folder, ".debug", link, NULL));
		g_ptr_array_add(paths, g_build_filename(DEBUG_FOLDER, folder, link, NULL));
	}
	/* A binary's own link comes first, since other binaries may have its id. */
	if (finder->build_id_size)
		g_ptr_array_insert(paths, finder->shared ? 0 : -1, debug_file_path(build_id));
	return paths;
}

static GPtrArray *list_paths(const struct finder *finder, const char *origin)
{
	return finder->split ? list_split_paths(finder, origin) : list_debug_paths(finder, origin);
}

static bool is_done(const struct finder *finder)
{
	return finder->split ? split_dwarf_is_whole(finder->split) : !!finder->file;
}

/* Takes over the descriptor. */
static void check(struct finder *finder, int fd, const char *path, bool trusted)
{
	struct elf_file *file = elf_file_open(fd);
	bool fit = file && (trusted || has_fit_owner(finder, file));

	finder->too_large |= !file && fd >= 0 && errno == EFBIG;
	if (fit && finder->split) {
		split_dwarf_add(finder->split, file);
	} else if (fit && is_wanted(finder, file, path)) {
		finder->file = file;
		finder->path = g_strdup(path);
	} else {
		elf_file_close(file);
	}
}

/* Closes the root. */
static bool try_root(struct finder *finder, int root)
{
	g_autoptr(GPtrArray) paths = NULL;
	pid_t pid = finder->search->hint->tasks[1];
	int (*open_for)(int, const char *, pid_t) =
		finder->foreign_link ? root_open_as : root_open_for;

	if (root < 0)
		return false;
	/*
	 * Keep the inner path for the next root: from outside, a chroot's symlinks lead elsewhere.
	 */
	finder->origin = root_inner_path(root, finder->origin);
	paths = list_paths(finder, finder->origin);
	for (size_t i = 0; !is_done(finder) && i < paths->len; i++)
		check(finder, open_for(root, paths->pdata[i], pid), paths->pdata[i], false);
	close(root);
	return is_done(finder);
}

static bool try_symfs(struct finder *finder)
{
	const char *symfs = finder->search->paths.symfs;
	SCOPED_FD int root = symfs ? root_of_path(symfs) : -1;
	g_autoptr(GPtrArray) paths = NULL;

	if (root < 0)
		return false;
	paths = list_paths(finder, finder->origin);
	/* The binary may be there as it was before stripping. */
	if (finder->build_id_size)
		g_ptr_array_insert(paths, 0, g_strdup(finder->origin));
	for (size_t i = 0; !is_done(finder) && i < paths->len; i++)
		check(finder, root_open(root, paths->pdata[i]), paths->pdata[i], true);
	return is_done(finder);
}

/* Another root may supply a binary's debug file only if it has that binary too. */
static bool try_other_root(int root, void *context)
{
	struct finder *finder = context;
	const struct elf_file *binary = finder->search->binary;
	struct elf_file *twin = elf_file_open(root_open(root, finder->search->path));
	bool same = twin && (elf_file_has_build_id(twin, binary->build_id, binary->build_id_size) ||
			     is_same_file(&twin->status, &binary->status));

	elf_file_close(twin);
	if (same)
		return try_root(finder, root);
	close(root);
	return false;
}

static bool try_everywhere(struct finder *finder)
{
	return try_symfs(finder) || try_root(finder, find_root(finder->search->hint)) ||
	       try_root(finder, root_of_path("/")) ||
	       container_roots_try(finder->search->paths.roots, try_other_root, finder);
}

struct elf_file *debug_file_find(const struct debug_search *search, char **path)
{
	struct finder finder = {
		.search = search,
		.build_id = search->binary->build_id,
		.build_id_size = search->binary->build_id_size,
		.origin = search->path,
	};

	finder.link = read_link(search->binary, &finder.checksum);
	if (finder.link || finder.build_id_size)
		try_everywhere(&finder);
	*path = finder.path;
	errno = finder.too_large ? EFBIG : ENOENT;
	return finder.file;
}

static bool has_foreign_owner(const struct elf_file *dwarf)
{
	return dwarf->status.st_uid && dwarf->status.st_uid != geteuid();
}

struct elf_file *debug_file_find_shared(const struct debug_search *search,
					const struct elf_file *dwarf, const char *path)
{
	struct finder finder = { .search = search, .origin = path, .shared = true };
	struct elf_section section;

	if (!elf_file_read(dwarf, ".gnu_debugaltlink", &section))
		return NULL;
	finder.foreign_link = has_foreign_owner(dwarf);
	finder.link = cursor_string(&section.data);
	finder.build_id_size = section.data.size - section.data.at;
	finder.build_id = cursor_take(&section.data, finder.build_id_size);
	if (section.data.failed || !finder.build_id_size || strlen(finder.link) >= PATH_MAX)
		return NULL;
	if (!try_everywhere(&finder) && search->server)
		return debuginfod_server_fetch(search->server, finder.build_id,
					       finder.build_id_size);
	g_free(finder.path);
	return finder.file;
}

/* All are read now: later the process may be gone, or the next build may have replaced them. */
static void find_split_units(const struct debug_search *search, const struct elf_file *dwarf,
			     const char *path, struct split_dwarf *split)
{
	struct finder finder = { .search = search,
				 .origin = path,
				 .foreign_link = has_foreign_owner(dwarf),
				 .split = split };

	/* A package can lie beside the debug file. */
	if (strcmp(path, search->path) != 0)
		try_everywhere(&finder);
	for (; !is_done(&finder) && finder.place < SPLIT_PLACE_COUNT; finder.place++) {
		finder.origin = search->path;
		try_everywhere(&finder);
	}
}

struct dwarf_index *debug_file_index(const struct debug_search *search,
				     const struct elf_file *dwarf, const char *path,
				     enum line_status *reason)
{
	SCOPED_ELF struct elf_file *shared = debug_file_find_shared(search, dwarf, path);
	struct dwarf_index *index = dwarf_index_new(dwarf, shared, reason);

	if (index && dwarf_index_split(index) && !search->lines_only)
		find_split_units(search, dwarf, path, dwarf_index_split(index));
	return index;
}
