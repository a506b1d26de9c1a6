/*
 * A decoded perf_event record. Its pointers lead into the ring, and are valid only until the
 * handler that was given the record returns. Collector thread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum record_kind {
	RECORD_SAMPLE,
	RECORD_MMAP,
	RECORD_COMM,
	RECORD_FORK,
	RECORD_EXIT,
	RECORD_ATTACH, /* from ktop: a thread has become a target with no FORK record */
	RECORD_UID,    /* from ktop: a process has dropped or regained the user id of -u */
	RECORD_KSYMBOL,
	RECORD_CGROUP,
	RECORD_SWITCH,
	RECORD_LOST_SAMPLES,
	RECORD_LOST_TRACKING, /* some mmap, comm, fork or exit went unreported */
	RECORD_THROTTLED,
};

enum sample_mode {
	SAMPLE_USER,
	SAMPLE_KERNEL,
	SAMPLE_GUEST, /* in a virtual machine or the hypervisor: the address has no name */
};

/* Innermost first, without the kernel's markers. All but the first are return addresses. */
struct address_chain {
	const uint64_t *addresses;
	uint32_t count;
};

struct sample_record {
	uint64_t ip;
	uint64_t weight; /* the period: nanoseconds for a clock */
	uint32_t ticks;	 /* how many samples of the starting rate it stands for */
	uint32_t unseen; /* further hits of a probe that it stands for; they are in its weight */
	enum sample_mode mode;
	uint64_t cgroup; /* its id, which is its inode number; 0 if not sampled */
	/* The interrupted link register, or 0. In a foreign recording, that of the user side. */
	uint64_t link;
	uint64_t cookie; /* of a user chain that is deferred to a later record; or 0 */
	struct address_chain kernel_chain;
	struct address_chain user_chain; /* by frame pointer; there with dwarf too */
	bool chain_cut;			 /* the kernel stopped at its limit of frames */
	bool compat;			 /* the registers are those of a 32-bit task */
	bool partial;			 /* built from /proc: only SP and PC are known */
	bool frame_registers;		 /* they are only those of arch_frame_register_mask() */
	const uint64_t *registers;	 /* for arch_dwarf_registers(); NULL if there are none */
	const uint8_t *stack;		 /* from the stack pointer up */
	uint32_t stack_size;		 /* valid bytes */
	uint32_t stack_room;		 /* bytes that the kernel could have filled */

	/* See mmap_ring/bpf/program_events.h. */
	const void *bpf_output; /* what the program wrote at this sample, aligned; or NULL */
	uint32_t bpf_output_size;
	bool has_program; /* its ring takes such output */
	bool supplement;  /* it is from an event that stands in for an inherited one */

	/* For the event's decoder. */
	uint32_t raw_size;
	uint32_t branch_count;
	const uint8_t *raw;			  /* a tracepoint's fields; aligned only to 4 */
	const struct perf_branch_entry *branches; /* the newest first */
	uint64_t address;			  /* of the data */
	uint64_t data_source;			  /* union perf_mem_data_src */
	uint64_t latency; /* of a load, in cycles; of a timed call, in nanoseconds */
};

/* Makes it stand for no hit at all, not even its own. */
static inline void sample_weigh_nothing(struct sample_record *sample)
{
	sample->weight = 0;
	sample->unseen = UINT32_MAX;
}

/* A file is identified by its build id, or else by device and inode. */
struct mmap_record {
	uint64_t start;
	uint64_t length;
	uint64_t offset;
	const char *path;
	const uint8_t *build_id;
	uint8_t build_id_size; /* 0: none */
	uint64_t device;       /* as makedev() gives it */
	uint64_t inode;
	uint64_t inode_generation;
	bool data; /* not executable; reported only when data addresses are sampled */
};

struct comm_record {
	const char *name;
	bool exec;
};

struct fork_record {
	int32_t parent_pid;
	int32_t parent_tid;
};

/* Kernel code that is made at run time, such as a BPF program. */
struct ksymbol_record {
	uint64_t start;
	uint32_t length;
	bool bpf;
	bool removed;
	const char *name;
};

/* A cgroup has been made. */
struct cgroup_record {
	uint64_t id;
	const char *path;
};

/* The task was switched out or in. */
struct switch_record {
	bool out;
	bool preempted;	   /* it was still runnable */
	int32_t other_pid; /* of the next or previous task; -1 unless CPU-wide */
	int32_t other_tid;
};

struct record {
	enum record_kind kind;
	uint64_t time; /* CLOCK_MONOTONIC */
	int32_t pid;   /* of the task that the record is about */
	int32_t tid;
	uint32_t cpu;
	uint16_t event; /* of a sample or its loss: an index into the run's sampled events */
	union {
		struct sample_record sample;
		struct mmap_record mmap;
		struct comm_record comm;
		struct fork_record fork;
		struct ksymbol_record ksymbol;
		struct cgroup_record cgroup;
		struct switch_record switched;
		struct {
			uint64_t count;	     /* of lost or throttled records */
			uint64_t full_since; /* when their ring filled up; 0 if that is not known */
			uint64_t full_until; /* 0: until now */
			bool dropped; /* by the kernel for a BPF program, not for lack of room */
		};
	};
};

typedef void record_handler(void *context, const struct record *record);
