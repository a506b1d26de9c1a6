#include "symbols/elf/ada_units.h"

#define NAME_BYTES_MAX 512
#define RUNTIME_PREFIX "__gnat_"
#define SUBPROGRAM_PREFIX "_ada_"

/* Far cheaper than a look at each symbol. */
static bool may_have_ada(const Elf_Data *strings)
{
	return strings && strings->d_buf &&
	       (memmem(strings->d_buf, strings->d_size, RUNTIME_PREFIX, strlen(RUNTIME_PREFIX)) ||
		memmem(strings->d_buf, strings->d_size, ".adb", sizeof(".adb")));
}

/* Only the root counts: shop, of the unit shop.cart with the file shop-cart.adb. */
static void add_unit(struct symtab_builder *builder, const char *name, size_t length)
{
	g_autofree char *unit = g_strndup(name, length);
	char *child = strstr(unit, "__") ?: unit + strcspn(unit, "-.");

	*child = 0;
	if (g_ascii_islower(unit[0]))
		symtab_builder_add_ada_unit(builder, unit);
}

static void add_evidence(struct symtab_builder *builder, const GElf_Sym *symbol, const char *name)
{
	unsigned int type = GELF_ST_TYPE(symbol->st_info);
	const char *base = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;

	if (type == STT_FILE && (g_str_has_suffix(name, ".adb") || g_str_has_suffix(name, ".ads")))
		add_unit(builder, base, strlen(base));
	/* A package's counter of elaborations. */
	else if (type == STT_OBJECT && symbol->st_size == 2 && g_str_has_suffix(name, "_E"))
		add_unit(builder, name, strlen(name) - strlen("_E"));
	else if (g_str_has_suffix(name, "___elabb") || g_str_has_suffix(name, "___elabs"))
		add_unit(builder, name, strlen(name));
	else if (type == STT_FUNC && g_str_has_prefix(name, SUBPROGRAM_PREFIX))
		add_unit(builder, name + strlen(SUBPROGRAM_PREFIX), strlen(name));
}

void ada_units_add(struct symtab_builder *builder, const struct elf_file *file,
		   const GElf_Shdr *table, Elf_Data *symbols)
{
	static const char *const standard[] = { "ada", "gnat", "interfaces", "system" };
	bool has_runtime = false;
	GElf_Sym symbol;

	/* elf_strptr() checks that the section has strings, whose size is within limits. */
	if (!symbols || !elf_strptr(file->elf, table->sh_link, 0) ||
	    !may_have_ada(elf_getdata(elf_getscn(file->elf, table->sh_link), NULL)))
		return;
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, table->sh_link, symbol.st_name);

		if (!name || strnlen(name, NAME_BYTES_MAX) == NAME_BYTES_MAX)
			continue;
		has_runtime |= g_str_has_prefix(name, RUNTIME_PREFIX);
		add_evidence(builder, &symbol, name);
	}
	for (size_t i = 0; has_runtime && i < G_N_ELEMENTS(standard); i++)
		symtab_builder_add_ada_unit(builder, standard[i]);
}
