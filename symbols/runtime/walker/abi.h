/*
 * What ktop and its walkers pass each other. A walker is a BPF program that runs at a sample and
 * copies an interpreter's frames, which are gone by the time the ring is drained. ktop gives it a
 * walker_process, and gets a walker_record in the ring, just before the sample.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum walker_language {
	WALKER_PYTHON,
	WALKER_PHP,
	WALKER_RUBY,
	WALKER_PERL,
	WALKER_GO,
	WALKER_LANGUAGES
};

#define WALKER_MAX_PROCESSES 8192
#define WALKER_MAX_FRAMES 512
#define WALKER_MAX_TEXT 768 /* bytes after one frame */
#define WALKER_MAX_RECORD (24 * 1024)
#define WALKER_LAYOUT_SIZE 384

/* A process to walk, found by its pid in ktop's namespace. A forked child may use its parent's. */
struct walker_process {
	uint64_t cookie;     /* comes back in each record, to tell those of an outdated entry */
	uint32_t language;   /* enum walker_language */
	uint32_t max_frames; /* up to WALKER_MAX_FRAMES */
	uint64_t layout[WALKER_LAYOUT_SIZE / 8]; /* the language's addresses and offsets */
};

/* What the iterator over tasks writes for each thread of such a process. */
struct walker_thread {
	uint64_t tid;
	uint64_t pointer; /* to its thread-local storage, which /proc does not tell */
};

/* Why a walk ended. */
enum walker_end {
	WALKER_CONTINUE,  /* it has not: only a step returns this */
	WALKER_COMPLETE,  /* at the thread's outermost frame, or the thread has none */
	WALKER_NO_THREAD, /* the interpreter does not know this thread */
	WALKER_CUT,	  /* more frames follow than were asked for, or than fit */
	WALKER_BROKEN,	  /* at memory that could not be read, or that made no sense */
};

enum walker_frame_flags {
	/* The outermost frame of one native call of the evaluation loop. */
	WALKER_FRAME_ENTRY = 1 << 0,
	/* Only marks a place, and so does not count towards max_frames. */
	WALKER_FRAME_MARKER = 1 << 1,
	/* This bit and those above it are the language's. */
	WALKER_FRAME_PRIVATE = 1 << 8,
};

/* Every value comes from the target, and is untrusted. One that a language does not use is 0. */
struct walker_frame {
	uint64_t code;	    /* the address of the function's code object */
	uint64_t identity;  /* tells that object from others that have had its address */
	uint64_t position;  /* where in the code: an instruction pointer, an offset or a line */
	uint64_t detail;    /* the language's, such as a method entry */
	uint64_t native_sp; /* an address within the native frame that runs this one */
	uint32_t number;    /* the language's */
	uint16_t flags;	    /* enum walker_frame_flags */
	uint16_t text_size; /* so many bytes follow, padded to a multiple of 8 */
};

enum walker_record_flags {
	/* The thread may run frames that the walker cannot tell to be its own. */
	WALKER_RECORD_MAY_LACK_CALLS = 1 << 0,
};

/* The frames follow, innermost first. */
struct walker_record {
	uint32_t pid, tid; /* in ktop's namespace */
	uint64_t cookie;
	uint16_t size;	  /* of the frames and their text, in bytes */
	uint16_t count;	  /* of frames, with the markers */
	uint8_t language; /* enum walker_language */
	uint8_t end;	  /* enum walker_end */
	uint16_t flags;	  /* enum walker_record_flags */
};

static inline size_t walker_frame_size(const struct walker_frame *frame)
{
	return sizeof(*frame) + ((frame->text_size + 7u) & ~7u);
}

static inline const char *walker_frame_text(const struct walker_frame *frame)
{
	return (const char *)(frame + 1);
}

/*
 * The frame after `previous`, or the first if that is NULL. Returns NULL after the last. The
 * caller has checked that record->size bytes follow the record.
 */
static inline const struct walker_frame *walker_record_next(const struct walker_record *record,
							    const struct walker_frame *previous)
{
	const char *start = (const char *)(record + 1);
	size_t offset = previous ? (const char *)previous - start + walker_frame_size(previous) : 0;
	const struct walker_frame *frame = (const void *)(start + offset);

	if (offset + sizeof(*frame) > record->size ||
	    offset + walker_frame_size(frame) > record->size)
		return NULL;
	return frame;
}
