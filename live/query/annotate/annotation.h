/*
 * An annotation tells where in a function the samples of a query fell, instruction by instruction.
 *
 * One name can stand for several ranges of code: static functions with the same name, two builds,
 * the cold half of a function, a JIT's versions, or the functions that it is inlined into. Each
 * range is a part, with counts of its own. Worker threads read a part's code and then its source
 * lines, so nothing here waits. A function of a script has lines in place of instructions.
 *
 * Every string comes from another program: whoever shows one must escape it. Display thread.
 */
#pragma once

#include "config/base/index_map.h"
#include "live/query/query.h"
#include "symbols/core/srcline_cache.h"
#include "symbols/disasm/decoder.h"
#include "symbols/disasm/function_source.h"
#include "symbols/disasm/machine_code.h"

/* Samples in further parts count only in the annotation's own sum. */
#define ANNOTATION_PARTS_MAX 32

#define INSN_NONE UINT32_MAX

struct sample_counts {
	uint64_t samples;
	uint64_t self;	/* their weight */
	uint64_t total; /* with that of the stacks that pass through, each once */
};

/* One instruction, or one line of a script, whose address is its number. */
struct annotated_insn {
	struct instruction instruction;
	struct sample_counts counts;
	uint32_t leads_to; /* the index that it jumps to in this part, or INSN_NONE */
	uint32_t jumps_in;
	bool misaligned;  /* samples fell in its middle, so it may not be what ran */
	const char *text; /* of a script's line; NULL if it could not be read */
};

struct code_part {
	const char *function; /* that has the code */
	const char *dso;
	bool inlined; /* the annotation's function is only inlined here */
	bool cold;
	struct code_range range;
	struct sample_counts counts;

	const char *origin; /* of the bytes; NULL until they are there */
	struct annotated_insn *insns;
	size_t count;
	const struct source_line *lines;
	size_t line_count;
	GPtrArray *notes;  /* sentences on what is missing or uncertain */
	size_t code_notes; /* how many of them are on the code; the rest are on the source */

	/* The rest is private. */
	struct code_request *request; /* NULL until a worker is asked */
	GArray *pids;		      /* as a code_request has them */
	bool has_new_pid;
	bool shown;
	bool pinned;
	bool lines_asked;
	unsigned int stage; /* of the request, as far as its results are taken in */
	GArray *histogram;
	struct index_map bucket_indexes;
	uint64_t last_stack;
};

struct annotation {
	const char *symbol;
	const char *dso;      /* NULL: any */
	struct totals totals; /* of the whole range */
	struct sample_counts counts;
	GPtrArray *parts;      /* they keep their order */
	GError *outside_error; /* why some samples are in no function; or NULL */
	unsigned int version;  /* changes when parts, instructions, lines or notes do */

	struct code_cache *cache; /* the caller may lend one before the first count */

	/* The rest is private. */
	struct history *history;
	uint64_t stacks_seen;
	uint64_t prefetched_to;
};

/* The names are a row's, or any strings. */
struct annotation *annotation_new(const char *dso, const char *symbol);
void annotation_free(struct annotation *annotation);

/*
 * Counts go up from a reset, over any number of queries. A sample counts if the function is its
 * innermost, or what that was inlined into. annotation_finish_counts() must follow the last query.
 */
void annotation_reset(struct annotation *annotation);
void annotation_count(struct annotation *annotation, struct history *history,
		      const struct query *query);
void annotation_finish_counts(struct annotation *annotation);

/*
 * Looks for parts in the new slices, so that their code is read while its process lives. It resets
 * the counts.
 */
void annotation_prefetch(struct annotation *annotation, struct history *history,
			 const struct query *query);

/*
 * Takes in what the workers have read, and asks for more. session_fd() tells when to call it again.
 */
void annotation_update(struct annotation *annotation, bool with_source);

enum annotation_progress {
	ANNOTATION_READY,
	ANNOTATION_READING_SOURCE,
	ANNOTATION_READING_CODE,
};

enum annotation_progress annotation_progress(const struct annotation *annotation);

/* The samples that are in none of the parts. */
struct sample_counts annotation_elsewhere(const struct annotation *annotation);

/*
 * The function that an instruction calls or jumps to, or NULL if that is not known. Unless it is
 * known only by name, its first part has the target, whose `address` is then not 0.
 */
struct annotation *annotation_follow(const struct annotation *annotation,
				     const struct code_part *part,
				     const struct annotated_insn *insn, uint64_t *address);

const uint8_t *part_bytes(const struct code_part *part, const struct annotated_insn *insn);
void part_spell(const struct code_part *part, const struct annotated_insn *insn, enum syntax syntax,
		struct instruction_text *text);

/* Such as "memcpy@plt", "puts@got" or "parse+0x1c"; or NULL. The caller frees it. */
char *part_name_target(const struct code_part *part, const struct annotated_insn *insn,
		       bool demangled);
