/*
 * An annotation tells where in a function the samples of a query fell, instruction by instruction.
 *
 * One name can stand for several stretches of code: namesakes, two builds, a cold half, a JIT's
 * versions, or the hosts of an inlined function. Each is a part with counts of its own. Loaders
 * read a part's code and then its source lines, so nothing here waits.
 *
 * Every string comes from another program: whoever shows one must escape it. Display thread.
 */
#pragma once

#include "config/base/index_map.h"
#include "live/query/query.h"
#include "symbols/disasm/decoder.h"
#include "symbols/disasm/function_source.h"
#include "symbols/disasm/machine_code.h"

/* Samples in further parts count only in the annotation's own heat. */
#define ANNOTATION_PARTS_MAX 32

#define INSN_NONE UINT32_MAX

struct sample_counts {
	uint64_t samples;
	uint64_t self;	/* their weight */
	uint64_t total; /* with that of the stacks that pass through, each once */
};

/* One instruction. */
struct annotated_insn {
	struct instruction instruction;
	struct sample_counts counts;
	uint32_t leads_to; /* the step of this part that it jumps to, or INSN_NONE */
	uint32_t jumps_in;
	bool misaligned; /* samples fell in its middle, so it may not be what ran */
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
	GPtrArray *notes;  /* sentences on what is missing or in doubt */
	size_t code_notes; /* the first so many; the others are on the source */

	/* The annotation's own. */
	struct code_request *request; /* NULL until a loader is asked */
	GArray *pids;
	bool has_new_pid;
	bool shown;
	bool pinned;
	bool lines_asked;
	unsigned int stage; /* of the reading, as far as it is taken in */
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
	unsigned int version;  /* changes when parts, steps, lines or notes do */

	/* Its own. */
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

/* Settles on the slices that are new, so that code is read while its process lives. It resets. */
void annotation_prefetch(struct annotation *annotation, struct history *history,
			 const struct query *query);

/* Takes in what loaders have read, and asks for more. session_fd() tells when to call it again. */
void annotation_update(struct annotation *annotation, bool with_source);

enum annotation_progress {
	ANNOTATION_READY,
	ANNOTATION_READING_SOURCE,
	ANNOTATION_READING_CODE,
};

enum annotation_progress annotation_progress(const struct annotation *annotation);

/* The heat that is in none of the parts. */
struct sample_counts annotation_elsewhere(const struct annotation *annotation);

/*
 * The function that a step calls or jumps to, or NULL if that is not known. Unless it is known
 * only by name, its first part has the target, whose `address` is then not 0.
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
