#include <unistd.h>

#include "symbols/core/demangle.h"
#include "symbols/kernel/kallsyms.h"
#include "tests/unit/support/unit.h"

struct given {
	uint64_t start;
	uint64_t size;
	const char *name;
	enum symbol_flags flags;
};

static struct symtab *build(const struct given *symbols, size_t count)
{
	struct symtab_builder *builder = symtab_builder_new();

	for (const struct given *symbol = symbols; symbol < symbols + count; symbol++)
		symtab_builder_add(builder, symbol->start, symbol->size, symbol->name,
				   strlen(symbol->name), symbol->flags);
	return symtab_finish(builder);
}

static const char *name_at(struct symtab *symtab, uint64_t address)
{
	const struct symbol *symbol = symtab_find(symtab, address);

	return symbol ? symtab_plain_name(symtab, symbol) : "none";
}

static const char *shown_at(struct symtab *symtab, uint64_t address)
{
	return symtab_shown_name(symtab, symtab_find(symtab, address), true);
}

TEST(variants_and_aliases_are_not_folded_functions)
{
	const struct given symbols[] = {
		{ 16, 8, "_ZN3BoxC1Ev", SYMBOL_FOLDABLE },
		{ 16, 8, "_ZN3BoxC2Ev", SYMBOL_FOLDABLE },
		{ 32, 8, "malloc", SYMBOL_FOLDABLE },
		{ 32, 8, "__libc_malloc", SYMBOL_FOLDABLE },
		{ 32, 8, "malloc.localalias", SYMBOL_FOLDABLE | SYMBOL_LOCAL },
		{ 48, 8, "_ZN3Box5widthEv", SYMBOL_FOLDABLE | SYMBOL_WEAK },
		{ 48, 8, "_ZN3Box6heightEv", SYMBOL_FOLDABLE | SYMBOL_WEAK },
	};
	struct symtab *symtab = build(symbols, G_N_ELEMENTS(symbols));

	assert_string_equal(shown_at(symtab, 16), "Box::Box");
	assert_string_equal(shown_at(symtab, 32), "malloc");
	assert_string_equal(shown_at(symtab, 48), "Box::height | Box::width");
	symtab_free(symtab);
}

TEST(a_static_function_and_its_clones_have_one_name)
{
	const enum symbol_flags local = SYMBOL_LOCAL | SYMBOL_STATIC;
	const struct {
		const char *file, *raw, *shown;
		enum symbol_flags flags;
	} symbols[] = {
		{ "a.cc", "_ZL4workv", "work (a.cc)", local },
		{ NULL, "_ZL4workv.cold", "work (a.cc)", local },
		{ NULL, "_ZN3Box4growEv.isra.0", "Box::grow", local },
		{ "b.cc", "_ZL4workv.isra.0", "work (b.cc)", local },
		{ NULL, "_ZN3Box4growEv.isra.0", "Box::grow", local },
		{ "c.cc", "_Z4workv.cold", "work", local },
		{ NULL, "_Z4workv", "work", 0 },
	};
	struct symtab_builder *builder = symtab_builder_new();
	struct symtab *symtab;

	for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++) {
		if (symbols[i].file)
			symtab_builder_begin_file(builder, symbols[i].file);
		symtab_builder_add(builder, 8 * i, 8, symbols[i].raw, strlen(symbols[i].raw),
				   symbols[i].flags);
	}
	symtab = symtab_finish(builder);
	for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
		assert_string_equal(shown_at(symtab, 8 * i), symbols[i].shown);
	symtab_free(symtab);
}

TEST(aliases_give_the_known_name)
{
	const struct given symbols[] = {
		{ 16, 8, "__GI___libc_free", SYMBOL_LOCAL },
		{ 16, 8, "__libc_free", 0 },
		{ 16, 8, "fre", SYMBOL_OBSOLETE },
		{ 16, 8, "free", 0 },
		{ 16, 8, "", 0 },
	};
	struct symtab *symtab = build(symbols, G_N_ELEMENTS(symbols));

	assert_string_equal(name_at(symtab, 15), "none");
	assert_string_equal(name_at(symtab, 16), "free");
	assert_string_equal(name_at(symtab, 23), "free");
	assert_string_equal(name_at(symtab, 24), "none");
	symtab_free(symtab);
}

TEST(sizeless_symbols_stop_at_their_neighbours)
{
	const struct given symbols[] = {
		{ 0x10, 0x1000, "before_named", SYMBOL_SIZELESS },
		{ 0x20, 0x10, "named", 0 },
		{ 0x28, 0x1000, "label", SYMBOL_SIZELESS },
		{ 0x40, 0x1000, "with_cfi", SYMBOL_SIZELESS },
		{ 0x40, 0x8, "", 0 },
		{ 0x60, 0x1000, "before_stripped", SYMBOL_SIZELESS },
		{ 0x70, 0x10, "", 0 },
	};
	struct symtab *symtab = build(symbols, G_N_ELEMENTS(symbols));

	assert_string_equal(name_at(symtab, 0x1f), "before_named");
	assert_string_equal(name_at(symtab, 0x2c), "named");
	assert_string_equal(name_at(symtab, 0x30), "none");
	assert_string_equal(name_at(symtab, 0x47), "with_cfi");
	assert_string_equal(name_at(symtab, 0x48), "none");
	assert_string_equal(name_at(symtab, 0x70), "");
	assert_string_equal(name_at(symtab, 0x80), "none");
	symtab_free(symtab);
}

TEST(an_outer_function_resumes_after_an_inner_one)
{
	const struct given symbols[] = { { 0x10, 0x30, "outer", 0 }, { 0x20, 0x8, "inner", 0 } };
	struct symtab *symtab = build(symbols, G_N_ELEMENTS(symbols));

	assert_string_equal(name_at(symtab, 0x1f), "outer");
	assert_string_equal(name_at(symtab, 0x27), "inner");
	assert_string_equal(name_at(symtab, 0x28), "outer");
	assert_string_equal(name_at(symtab, 0x40), "none");
	symtab_free(symtab);
}

TEST(parameters_appear_only_for_overloads)
{
	static const char *const names[][2] = {
		{ "_ZN5Shape4areaEi", "Shape::area(int)" },
		{ "_ZN5Shape4areaEd", "Shape::area(double)" },
		{ "_ZN5Shape4areaEd.cold", "Shape::area(double)" },
		{ "_ZN5Shape4sizeEv", "Shape::size()" },
		{ "_ZNK5Shape4sizeEv", "Shape::size() const" },
		{ "_ZN5Shape4drawEi", "Shape::draw" },
		{ "_ZN5Shape4drawEi.isra.0", "Shape::draw" },
		{ "_ZN5ShapeC1Ev", "Shape::Shape" },
		{ "_ZN5ShapeC2Ev", "Shape::Shape" },
		{ "_ZL4stepi", "step(int)" },
		{ "_Z4step5Shape", "step(Shape)" },
		{ "_ZN2ns4onceEv@plt", "ns::once@plt" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "_ZN4core3fmt5write17hfedcba9876543210E.llvm.12", "core::fmt::write" },
		{ "_RNvCs1234_7mycrate3foo", "mycrate::foo" },
		{ "_Z99damaged", "_Z99damaged" },
	};
	struct given symbols[G_N_ELEMENTS(names)];
	struct symtab *symtab;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		symbols[i] = (struct given){ i, 1, names[i][0], 0 };
	symtab = build(symbols, G_N_ELEMENTS(symbols));
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		assert_string_equal(name_at(symtab, i), names[i][1]);
	symtab_free(symtab);
}

TEST(a_name_that_explodes_loses_its_parameters)
{
	g_autoptr(GString) raw = g_string_new("_Z1f1AIiiE");
	g_autofree char *plain = NULL;

	/* Each parameter is the one before it, twice. */
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		g_string_append_printf(raw, "S_IS%c_S%c_E", *digit, *digit);
	plain = demangle(raw->str, true);
	assert_string_equal(plain, "f");
}

static struct kallsyms_table *read_kallsyms(const char *text)
{
	g_autofree char *path = NULL;
	struct kallsyms_table *listing;

	close(g_file_open_tmp(NULL, &path, NULL));
	assert_true(g_file_set_contents(path, text, -1, NULL));
	listing = kallsyms_table_read(path, KALLSYMS_CORE | KALLSYMS_MODULES);
	unlink(path);
	return listing;
}

static const struct kernel_symbol *first_of(const struct kallsyms_table *listing, const char *owner)
{
	return (const void *)((GArray *)g_hash_table_lookup(listing->others, owner))->data;
}

TEST(kallsyms_may_be_saved_with_crlf)
{
	struct kallsyms_table *listing = read_kallsyms("0f3c1a52-7b1e-4c55-9d0a-2f6f5f3f8a10\r\n"
						       "ffffffff81000000 T _stext\r\n"
						       "ffffffff81000110 T read\r\n"
						       "\r\n"
						       "ffffffff81000200 T _etext\r\n"
						       "ffffffffc0001000 t xfs_early\t[xfs]\r\n");

	assert_string_equal(listing->boot_id, "0f3c1a52-7b1e-4c55-9d0a-2f6f5f3f8a10");
	assert_string_equal(name_at(listing->core, 0xffffffff81000110), "read");
	assert_string_equal(first_of(listing, "[xfs]")->name, "xfs_early");
	kallsyms_table_free(listing);
}

TEST(kallsyms_is_bounded_and_tells_modules)
{
	struct kallsyms_table *listing = read_kallsyms("ffffffff81000000 T _stext\n"
						       "ffffffff81000000 T startup\n"
						       "ffffffff81000100 T __pfx_read\n"
						       "ffffffff81000110 T read\n"
						       "ffffffff81000200 T _etext\n"
						       "ffffffff82000000 D data\n"
						       "ffffffffc0001100 t xfs_late\t[xfs]\n"
						       "ffffffffc0002000 t nft_run\t[nft]\n"
						       "ffffffffc0001000 t xfs_early\t[xfs]\n");

	assert_string_equal(name_at(listing->core, 0xffffffff810000ff), "startup");
	assert_string_equal(name_at(listing->core, 0xffffffff81000100), "read");
	assert_int_equal(listing->text_end, 0xffffffff81000200);
	assert_string_equal(name_at(listing->core, 0xffffffff82000000), "none");
	assert_string_equal(first_of(listing, "[xfs]")->name, "xfs_early");
	assert_string_equal(first_of(listing, "[nft]")->name, "nft_run");
	kallsyms_table_free(listing);
}

TEST(hidden_addresses_name_nothing)
{
	struct kallsyms_table *listing =
		read_kallsyms("0000000000000000 T _stext\n0000000000000000 T b\n");

	assert_int_equal(symtab_count(listing->core), 0);
	assert_int_equal(listing->text_start, 0);
	kallsyms_table_free(listing);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(aliases_give_the_known_name),
		cmocka_unit_test(variants_and_aliases_are_not_folded_functions),
		cmocka_unit_test(a_static_function_and_its_clones_have_one_name),
		cmocka_unit_test(sizeless_symbols_stop_at_their_neighbours),
		cmocka_unit_test(an_outer_function_resumes_after_an_inner_one),
		cmocka_unit_test(parameters_appear_only_for_overloads),
		cmocka_unit_test(a_name_that_explodes_loses_its_parameters),
		cmocka_unit_test(kallsyms_is_bounded_and_tells_modules),
		cmocka_unit_test(kallsyms_may_be_saved_with_crlf),
		cmocka_unit_test(hidden_addresses_name_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
