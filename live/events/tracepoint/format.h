/*
 * A tracepoint's format file from tracefs, parsed: where its fields lie, and its "print fmt" as
 * pieces of one conversion each, so that a field can be printed without the others. It never
 * changes once it is parsed, and any thread may read it.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Further fields are left out. A probe has at most 128 arguments. */
#define FORMAT_FIELDS_MAX 255

/* A longer print statement is passed over. The kernel's longest has a tenth as much. */
#define FORMAT_PRINT_MAX (256 << 10)

enum field_storage {
	FIELD_IN_PLACE,
	FIELD_DATA_LOC, /* a word with the length and offset of its bytes */
	FIELD_REL_LOC,	/* the same, counted from the word's end */
};

enum field_kind {
	FIELD_NUMBER,
	FIELD_POINTER,
	FIELD_ARRAY,
	FIELD_STRING,
	FIELD_KERNEL_CODE,
	FIELD_PROBED_CODE, /* the kernel's or the task's */
	FIELD_SYSCALL,
	FIELD_TASK_SYSCALL, /* numbered by the task's own ABI */
	FIELD_IOCTL,
};

struct field {
	char *name;
	char *type; /* of an array, that of its elements */
	uint16_t offset;
	uint16_t size;
	uint16_t element_size;
	bool is_signed;
	enum field_storage storage;
	enum field_kind kind;

	/* A probe's value lies behind these pointers, which are 8 bytes each in the record. */
	uint16_t pointers_offset;
	uint16_t pointer_count;

	/* The pieces that show it by itself. Without any, it prints by its type. */
	unsigned int first_piece;
	unsigned int piece_count;
};

struct print_piece {
	char *literal;		 /* the text before it */
	char *conversion;	 /* "%08lx" */
	char *arguments;	 /* in C; a `*` in the conversion makes them several */
	struct print_args *args; /* the same, parsed; NULL if they cannot be */
	GByteArray *uses;	 /* indexes of fields */
	bool bare;		 /* the argument is one field, perhaps with casts */
};

struct event_format {
	char *name;
	struct field *fields; /* of those that all events have, only the printed ones */
	unsigned int field_count;
	struct print_piece *pieces;
	unsigned int piece_count;
	char *ending; /* the text after the last piece; NULL without a usable print statement */
	bool of_probe;
};

/* Leaves out what is malformed. Main thread: libtraceevent's parser has global state. */
struct event_format *format_parse(const char *text);
void format_free(struct event_format *format);

/* The index of a field, or -1. */
int format_find(const struct event_format *format, const char *name);

/* Takes a C literal, or several strings in a row, and returns its text. NULL if it does not end. */
char *format_unquote(const char **at);

static inline bool is_word_size(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static inline bool field_is_scalar(const struct field *field)
{
	return field->kind != FIELD_ARRAY && field->kind != FIELD_STRING;
}

static inline bool field_is_code(const struct field *field)
{
	return field->kind == FIELD_KERNEL_CODE || field->kind == FIELD_PROBED_CODE;
}
