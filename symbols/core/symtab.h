/*
 * A symtab maps addresses to functions. Its ranges are sorted and never overlap, and an address
 * outside them has no name. A worker builds it; from then on the display thread owns it.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Past these, further functions go unnamed. The largest programs have a tenth as much. */
#define SYMTAB_SYMBOLS_MAX (16u << 20)
#define SYMTAB_STRINGS_MAX (1u << 31)

struct symbol {
	uint64_t start;
	uint32_t size;
	uint32_t name; /* into the table's strings; 0 for a function that only unwind data knows */
};

enum symbol_flags {
	SYMBOL_LOCAL = 1 << 0,
	SYMBOL_OBSOLETE = 1 << 1, /* a symbol version kept only for old programs */
	SYMBOL_SIZELESS = 1 << 2, /* `size` is only a bound: it ends where the next one starts */
	SYMBOL_STATIC = 1 << 3,	  /* another source file may have its name */
	SYMBOL_WEAK = 1 << 4,
	SYMBOL_FOLDABLE = 1 << 5,      /* identical code folding may have merged it with another */
	SYMBOL_AFTER_PADDING = 1 << 6, /* the symbol before it is its padding, under its name */
};

/* Where a function is declared in the source. */
struct declaration {
	const char *name;
	const char *path;
	const char *identity; /* the same in every unit that has this function */
	bool in_header;
	bool external;
};

/* Questions that DWARF can answer and a symbol table cannot. Used only for ambiguous names. */
struct symtab_dwarf {
	bool lacks_symbols; /* gold drops the symbol of a static function that it folds */
	/* Of the function at an address, or NULL. */
	const struct declaration *(*declaration)(const struct symtab_dwarf *dwarf,
						 uint64_t address);
	bool (*defines)(const struct symtab_dwarf *dwarf, const char *raw);
	/* The raw names of the functions that start at an address, or NULL. */
	const GPtrArray *(*names_at)(const struct symtab_dwarf *dwarf, uint64_t address);
};

struct symtab_builder;
struct symtab;

struct symtab_builder *symtab_builder_new(void);

/* Once the names fill `name_bytes`, further symbols get no name. */
void symtab_builder_limit(struct symtab_builder *builder, uint64_t name_bytes);

/* Notes that a limit has cost some functions their names. */
void symtab_builder_cut(struct symtab_builder *builder);

/* `dwarf` may be NULL, and must last until symtab_finish(). */
void symtab_builder_use_dwarf(struct symtab_builder *builder, const struct symtab_dwarf *dwarf);

/* The symbols that follow come from this source file. With "", from an unknown one. */
void symtab_builder_begin_file(struct symtab_builder *builder, const char *name);

/* The symbols of this root library unit, and of its children, are Ada's. */
void symtab_builder_add_ada_unit(struct symtab_builder *builder, const char *unit);

/* A name of length 0 marks out a function without naming it. */
void symtab_builder_add(struct symtab_builder *builder, uint64_t start, uint64_t size,
			const char *name, size_t name_length, enum symbol_flags flags);

/* Frees the builder. Among aliases, it keeps the name that a person would know. */
struct symtab *symtab_finish(struct symtab_builder *builder);
void symtab_free(struct symtab *symtab);

bool symtab_is_cut(const struct symtab *symtab);
uint64_t symtab_bytes(const struct symtab *symtab);
size_t symtab_count(const struct symtab *symtab);
const struct symbol *symtab_symbols(const struct symtab *symtab);
const struct symbol *symtab_find(const struct symtab *symtab, uint64_t address);
const char *symtab_raw_name(const struct symtab *symtab, const struct symbol *symbol);

/* The demangled name, with parameters only if it has overloads. It lives as long as the table. */
const char *symtab_plain_name(struct symtab *symtab, const struct symbol *symbol);

/* The same for an inlined function, whether or not the table has it. `raw` must stay valid. */
const char *symtab_inlined_name(struct symtab *symtab, const char *raw);

/* The suffix that tells a symbol from others of its name, or NULL. */
const char *symtab_qualifier(const struct symtab *symtab, const struct symbol *symbol);

/* The name to show, as name_qualifier.h describes it. It lives as long as the table. */
const char *symtab_shown_name(struct symtab *symtab, const struct symbol *symbol, bool demangled);
