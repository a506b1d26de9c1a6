#include "symbols/files/debug_file.h"

#include <unistd.h>

#include "symbols/elf/build_id.h"
#include "symbols/elf/checksum.h"
#include "symbols/files/root.h"
#include "symbols/source/source.h"

#define DEBUG_FOLDER "/usr/lib/debug"

struct hunt {
	const struct debug_search *search;
	const uint8_t *build_id;
	size_t build_id_size;
	const char *link; /* the name that `origin` gives for the file, or NULL */
	const char *origin;
	bool shared;
	bool foreign_link; /* a user chose it, and it may name any path */
	GElf_Word checksum;

	struct elf_file *file;
	char *path;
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
 * GNU ld's build id covers DWARF but not the symbol table, so only the link's checksum ties bare
 * symbols to their binary. DWARF is not held to it, as it is often compressed after the link is
 * made.
 */
bool debug_file_fits(const struct elf_file *binary, const struct elf_file *debug)
{
	GElf_Word checksum;

	return has_same_text(binary, debug) &&
	       (source_is_in(debug) || !read_link(binary, &checksum) ||
		checksum_of_file_is(debug, checksum));
}

static bool is_wanted(const struct hunt *hunt, const struct elf_file *file, const char *path)
{
	GElf_Shdr header;

	/* A link often bears the name of the stripped binary itself. */
	if (!hunt->shared && !source_is_in(file) &&
	    (!elf_file_find_type(file, SHT_SYMTAB, &header) ||
	     elf_file_find_type(hunt->search->binary, SHT_SYMTAB, &header)))
		return false;
	if (!hunt->build_id_size)
		return checksum_of_file_is(file, hunt->checksum);
	if (!elf_file_has_build_id(file, hunt->build_id, hunt->build_id_size))
		return false;
	/* The binary as it was before stripping is not the file that the link names. */
	if (!strcmp(path, hunt->origin))
		return hunt->shared || has_same_text(hunt->search->binary, file);
	return hunt->shared || debug_file_fits(hunt->search->binary, file);
}

/* Anyone can forge a build id, and the names would be shown for every user of the binary. */
static bool has_fit_owner(const struct hunt *hunt, const struct elf_file *file)
{
	uid_t owner = file->status.st_uid;

	return !owner || owner == geteuid() || owner == hunt->search->binary->status.st_uid;
}

char *debug_file_path(const char *build_id)
{
	return g_strdup_printf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
}

static GPtrArray *list_paths(const struct hunt *hunt, const char *origin)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *folder = g_path_get_dirname(origin);
	g_autofree char *build_id = build_id_text(hunt->build_id, hunt->build_id_size);
	const char *link = hunt->link;

	if (link)
		g_ptr_array_add(paths, g_build_filename(link[0] == '/' ? "/" : folder, link, NULL));
	if (link && !hunt->shared) {
		g_ptr_array_add(paths, g_build_filename(folder, ".debug", link, NULL));
		g_ptr_array_add(paths, g_build_filename(DEBUG_FOLDER, folder, link, NULL));
	}
	/* A binary's own link comes first, since other binaries may have its id. */
	if (hunt->build_id_size)
		g_ptr_array_insert(paths, hunt->shared ? 0 : -1, debug_file_path(build_id));
	return paths;
}

/* Takes over the descriptor. */
static bool check(struct hunt *hunt, int fd, const char *path, bool trusted)
{
	hunt->file = elf_file_open(fd);
	if (hunt->file && (trusted || has_fit_owner(hunt, hunt->file)) &&
	    is_wanted(hunt, hunt->file, path))
		hunt->path = g_strdup(path);
	else
		g_clear_pointer(&hunt->file, elf_file_close);
	return hunt->file;
}

/* Closes the root. */
static bool try_root(struct hunt *hunt, int root)
{
	g_autoptr(GPtrArray) paths = NULL;
	pid_t pid = hunt->search->sighting->tasks[1];
	int (*open_for)(int, const char *, pid_t) =
		hunt->foreign_link ? root_open_as : root_open_for;

	if (root < 0)
		return false;
	/* It stays so for the next root: from outside, a chroot's symlinks would lead elsewhere. */
	hunt->origin = root_inner_path(root, hunt->origin);
	paths = list_paths(hunt, hunt->origin);
	for (size_t i = 0; !hunt->file && i < paths->len; i++)
		check(hunt, open_for(root, paths->pdata[i], pid), paths->pdata[i], false);
	close(root);
	return hunt->file;
}

static bool try_symfs(struct hunt *hunt)
{
	const char *symfs = hunt->search->places.symfs;
	int root = symfs ? root_of_path(symfs) : -1;
	g_autoptr(GPtrArray) paths = NULL;

	if (root < 0)
		return false;
	paths = list_paths(hunt, hunt->origin);
	/* The binary may be there as it was before stripping. */
	if (hunt->build_id_size)
		g_ptr_array_insert(paths, 0, g_strdup(hunt->origin));
	for (size_t i = 0; !hunt->file && i < paths->len; i++)
		check(hunt, root_open(root, paths->pdata[i]), paths->pdata[i], true);
	close(root);
	return hunt->file;
}

/* Only a root that has the binary has a say in its names. */
static bool try_stranger(int root, void *context)
{
	struct hunt *hunt = context;
	const struct elf_file *binary = hunt->search->binary;
	struct elf_file *twin = elf_file_open(root_open(root, hunt->search->path));
	bool same = twin && (elf_file_has_build_id(twin, binary->build_id, binary->build_id_size) ||
			     (twin->status.st_dev == binary->status.st_dev &&
			      twin->status.st_ino == binary->status.st_ino));

	elf_file_close(twin);
	if (same)
		return try_root(hunt, root);
	close(root);
	return false;
}

static bool try_everywhere(struct hunt *hunt)
{
	return try_symfs(hunt) || try_root(hunt, locate_root(hunt->search->sighting)) ||
	       try_root(hunt, root_of_path("/")) ||
	       known_roots_try(hunt->search->places.roots, try_stranger, hunt);
}

struct elf_file *debug_file_find(const struct debug_search *search, char **path)
{
	struct hunt hunt = {
		.search = search,
		.build_id = search->binary->build_id,
		.build_id_size = search->binary->build_id_size,
		.origin = search->path,
	};

	hunt.link = read_link(search->binary, &hunt.checksum);
	if (hunt.link || hunt.build_id_size)
		try_everywhere(&hunt);
	*path = hunt.path;
	return hunt.file;
}

struct elf_file *debug_file_find_shared(const struct debug_search *search,
					const struct elf_file *dwarf, const char *path)
{
	struct hunt hunt = { .search = search, .origin = path, .shared = true };
	struct elf_section section;

	if (!elf_file_read(dwarf, ".gnu_debugaltlink", &section))
		return NULL;
	hunt.foreign_link = dwarf->status.st_uid && dwarf->status.st_uid != geteuid();
	hunt.link = cursor_string(&section.data);
	hunt.build_id_size = section.data.size - section.data.at;
	hunt.build_id = cursor_take(&section.data, hunt.build_id_size);
	if (section.data.failed || !hunt.build_id_size || strlen(hunt.link) >= PATH_MAX)
		return NULL;
	if (!try_everywhere(&hunt) && search->server)
		return debug_server_fetch(search->server, hunt.build_id, hunt.build_id_size);
	g_free(hunt.path);
	return hunt.file;
}
