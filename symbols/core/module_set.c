#include "symbols/core/module_set.h"

#include <glib.h>

#define UPROBES "[uprobes]"
#define VDSO "[vdso]"

struct member {
	const char *path;
	const struct file_identity *identity;
	struct module *module;
	uint64_t first_program;
	bool unused;
};

struct module_set {
	GHashTable *members;
	GHashTable *programs;
	uint64_t last_program;
	struct module *vdso;
	struct module *uprobes; /* the page where the kernel runs probed instructions */
};

/* The kernel's names for memory that no file backs. */
static const char *const anonymous_prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage",
						  "/SYSV" };

static guint member_hash(const void *key)
{
	const struct member *member = key;

	return g_str_hash(member->path) ^ member->identity->inode ^
	       member->identity->mapped_offset ^ member->identity->mount_namespace ^
	       member->identity->build_id[0] << 8 ^ member->identity->build_id[1] << 16;
}

static gboolean member_equal(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return !memcmp(a->identity, b->identity, sizeof(*a->identity)) && !strcmp(a->path, b->path);
}

static void member_free(void *data)
{
	struct member *member = data;

	module_unref(member->module);
	g_free(member);
}

struct module_set *module_set_new(void)
{
	struct module_set *set = g_new0(struct module_set, 1);

	set->members = g_hash_table_new_full(member_hash, member_equal, member_free, NULL);
	set->programs = g_hash_table_new(NULL, NULL);
	set->uprobes = module_new(MODULE_UNKNOWN, UPROBES);
	set->uprobes->reason = NAME_FOUND; /* it has no names to miss */
	set->vdso = module_new(MODULE_VDSO, VDSO);
	return set;
}

void module_set_free(struct module_set *set)
{
	module_unref(set->uprobes);
	module_unref(set->vdso);
	g_hash_table_unref(set->programs);
	g_hash_table_unref(set->members);
	g_free(set);
}

uint64_t module_set_begin_program(struct module_set *set)
{
	g_hash_table_add(set->programs, GSIZE_TO_POINTER(++set->last_program));
	return set->last_program;
}

void module_set_end_program(struct module_set *set, uint64_t program)
{
	g_hash_table_remove(set->programs, GSIZE_TO_POINTER(program));
}

bool module_set_program_lives(const struct module_set *set, uint64_t program)
{
	return g_hash_table_contains(set->programs, GSIZE_TO_POINTER(program));
}

bool module_set_is_anonymous(const char *path)
{
	for (size_t i = 0; i < G_N_ELEMENTS(anonymous_prefixes); i++)
		if (g_str_has_prefix(path, anonymous_prefixes[i]))
			return true;
	return path[0] != '/';
}

static bool still_same_file(const struct module_set *set, const struct member *member,
			    uint64_t program, uint64_t time)
{
	uint64_t trusted_until = member->module->trusted_until;

	if (member->identity->build_id_size)
		return !trusted_until || time < trusted_until;
	/* No record reports munmap, so a program that maps the file again may have unmapped it. */
	return member->first_program != program &&
	       module_set_program_lives(set, member->first_program);
}

static struct member *add_member(struct module_set *set, const struct member *key, uint64_t time)
{
	struct member *member = g_memdup2(key, sizeof(*key));

	member->module = module_new(strcmp(key->path, VDSO) ? MODULE_FILE : MODULE_VDSO, key->path);
	member->module->identity = *key->identity;
	member->module->mapped_at = time;
	member->path = member->module->path;
	member->identity = &member->module->identity;
	g_hash_table_add(set->members, member);
	return member;
}

/* The vDSO will be read from this program's memory, so no other program may share it. */
static struct module *foreign_vdso(struct module_set *set, const struct mapped_file *file,
				   uint64_t program)
{
	struct file_identity identity = { .inode = program };
	struct member key = { .path = VDSO, .identity = &identity };

	return add_member(set, &key, file->time)->module;
}

struct module *module_set_get(struct module_set *set, const struct mapped_file *file,
			      uint64_t program)
{
	struct member key = { file->path, &file->identity, .first_program = program };
	g_autofree char *trimmed = NULL;
	struct member *member;

	/* ktop's own vDSO serves for the target's only if both have the same ABI. */
	if (!strcmp(file->path, VDSO) && !file->identity.build_id_size)
		return file->address > UINT32_MAX ? set->vdso : foreign_vdso(set, file, program);
	if (!strcmp(file->path, UPROBES))
		return set->uprobes;
	if (module_set_is_anonymous(file->path) && strcmp(file->path, VDSO))
		return NULL;
	if (g_str_has_suffix(file->path, PATH_DELETED)) {
		trimmed = g_strndup(file->path, strlen(file->path) - strlen(PATH_DELETED));
		key.path = trimmed;
	}

	member = g_hash_table_lookup(set->members, &key);
	if (!member || !still_same_file(set, member, program, file->time)) {
		struct module *previous =
			member && key.identity->build_id_size ? module_ref(member->module) : NULL;

		member = add_member(set, &key, file->time);
		member->module->previous = previous;
	}
	member->unused = false;
	return member->module;
}

static gboolean sweep_member(void *key, void *value G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
	struct member *member = key;
	bool was_unused = member->unused;

	member->unused = member->module->references == 1;
	return was_unused && member->unused;
}

void module_set_sweep(struct module_set *set)
{
	g_hash_table_foreach_remove(set->members, sweep_member, NULL);
}
