#include "symbols/runtime/process_memory.h"

#include "config/base/clock.h"
#include "config/base/fd.h"
#include "config/base/proc_text.h"
#include "symbols/fs/hang_guard.h"

/* For each second. A read costs about as much as copying a page, whatever its size. */
#define ALLOWANCE_BYTES (256 << 20)
#define READ_COST_BYTES 4096
#define KEPT_COST_BYTES 256

#define KEPT_BLOCKS_MAX 24

/* No page is smaller, so a read that stays in one such block is there whole or not at all. */
#define BLOCK_SIZE 4096

/* Above any device number: the threads that hang in one user's processes are counted together. */
#define GUARD_OF_USER(uid) (UINT64_C(0xffffffff) << 32 | (uid))

/* An atomic GRcBox. */
struct live_process {
	int fd;
	uint64_t guard;
};

struct kept_blocks {
	uint64_t addresses[KEPT_BLOCKS_MAX];
	unsigned int taken; /* so far; a new one replaces the oldest */
	uint8_t bytes[KEPT_BLOCKS_MAX][BLOCK_SIZE];
};

struct process_memory {
	process_memory_reader *read;
	void *context;
	struct live_process *live; /* or NULL */
	struct kept_blocks *kept;  /* or NULL */
	uint64_t spent;
	uint64_t renewed_at;
};

struct process_memory *process_memory_new(process_memory_reader *read, void *context)
{
	struct process_memory memory = { .read = read, .context = context };

	return g_memdup2(&memory, sizeof(memory));
}

/*
 * The descriptor belongs to the address space that the task had at open(), which process_vm_readv()
 * cannot promise. Nor does it wait for a userfaultfd.
 */
static bool read_live(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct live_process *live = context;
	FS_HANG_GUARD(live->guard);

	return pread(live->fd, bytes, size, (off_t)address) == (ssize_t)size;
}

/* Takes over a reference. */
static struct process_memory *memory_of(struct live_process *live)
{
	struct process_memory *memory = process_memory_new(read_live, live);

	memory->live = live;
	return memory;
}

static int open_thread(pid_t pid, pid_t tid)
{
	char path[48];

	g_snprintf(path, sizeof(path), "/proc/%d/task/%d/mem", pid, tid);
	return open(path, O_RDONLY | O_CLOEXEC);
}

struct process_memory *process_memory_open(pid_t pid, pid_t tid, uint64_t time)
{
	/* A thread group leader that has exited has no memory, so the thread comes first. */
	SCOPED_FD int fd = open_thread(pid, tid);
	g_autofree char *status = NULL, *stat = NULL;
	struct live_process live;
	const char *uid;

	if (fd < 0 && (fd = open_thread(pid, pid)) < 0)
		return NULL;
	status = file_read_text("/proc/%d/status", pid);
	uid = proc_status_value(status, "\nUid:");
	/* Read the start time last: it proves that all the rest was of the same process. */
	stat = file_read_text("/proc/%d/stat", pid);
	if (!uid || proc_stat_started_at(stat) > time) {
		errno = ESRCH;
		return NULL;
	}
	live.fd = fd_steal(&fd);
	live.guard = GUARD_OF_USER(g_ascii_strtoull(uid, NULL, 10));
	return memory_of(g_atomic_rc_box_dup(sizeof(live), &live));
}

struct process_memory *process_memory_clone(const struct process_memory *memory)
{
	if (memory->live)
		return memory_of(g_atomic_rc_box_acquire(memory->live));
	return process_memory_new(memory->read, memory->context);
}

static void live_clear(void *live)
{
	fd_close(&((struct live_process *)live)->fd);
}

void process_memory_close(struct process_memory *memory)
{
	if (memory && memory->live)
		g_atomic_rc_box_release_full(memory->live, live_clear);
	g_free(memory);
}

/* An address that is not mapped gives an error, and an address space that has ended gives EOF. */
bool process_memory_is_gone(const struct process_memory *memory)
{
	char byte;

	return memory->live && !pread(memory->live->fd, &byte, 1, 0);
}

bool process_memory_is_throttled(struct process_memory *memory)
{
	uint64_t now = clock_now();

	if (now >= memory->renewed_at + NSEC_PER_SEC) {
		memory->renewed_at = now;
		memory->spent = 0;
	}
	return memory->spent >= ALLOWANCE_BYTES ||
	       (memory->live && fs_is_hung(memory->live->guard));
}

static bool read_now(struct process_memory *memory, uint64_t address, void *bytes, size_t size)
{
	memory->spent += MAX(size, READ_COST_BYTES);
	return memory->read(memory->context, address, bytes, size);
}

static const uint8_t *kept_block(struct process_memory *memory, uint64_t address)
{
	struct kept_blocks *kept = memory->kept;
	unsigned int slot;

	for (slot = 0; slot < MIN(kept->taken, KEPT_BLOCKS_MAX); slot++)
		if (kept->addresses[slot] == address)
			return kept->bytes[slot];
	slot = kept->taken++ % KEPT_BLOCKS_MAX;
	kept->addresses[slot] = UINT64_MAX;
	if (!read_now(memory, address, kept->bytes[slot], BLOCK_SIZE))
		return NULL;
	kept->addresses[slot] = address;
	return kept->bytes[slot];
}

bool process_memory_read(struct process_memory *memory, uint64_t address, void *bytes, size_t size)
{
	size_t offset = address % BLOCK_SIZE;
	const uint8_t *block;

	if (process_memory_is_throttled(memory))
		return false;
	/* Memory that was saved need not have whole blocks. */
	if (!memory->kept || !size || size > BLOCK_SIZE - offset ||
	    !(block = kept_block(memory, address - offset)))
		return read_now(memory, address, bytes, size);
	memory->spent += MAX(size, KEPT_COST_BYTES);
	memcpy(bytes, block + offset, size);
	return true;
}

void process_memory_keep_pages(struct process_memory *memory)
{
	memory->kept = g_new(struct kept_blocks, 1);
	memory->kept->taken = 0;
}

void process_memory_drop_pages(struct process_memory *memory)
{
	g_clear_pointer(&memory->kept, g_free);
}

uint64_t process_memory_u64(struct process_memory *memory, uint64_t address)
{
	uint64_t value;

	return process_memory_read(memory, address, &value, sizeof(value)) ? value : 0;
}

uint32_t process_memory_u32(struct process_memory *memory, uint64_t address)
{
	uint32_t value;

	return process_memory_read(memory, address, &value, sizeof(value)) ? value : 0;
}

void *process_memory_dup(struct process_memory *memory, uint64_t address, size_t size)
{
	g_autofree char *copy = size < ALLOWANCE_BYTES ? g_malloc(size + 1) : NULL;

	if (!copy || !process_memory_read(memory, address, copy, size))
		return NULL;
	copy[size] = '\0';
	return g_steal_pointer(&copy);
}

char *process_memory_string(struct process_memory *memory, uint64_t address, size_t size_max)
{
	g_autofree char *text = g_malloc(size_max);

	for (size_t done = 0, size; done < size_max; done += size) {
		size = MIN(BLOCK_SIZE - (address + done) % BLOCK_SIZE, size_max - done);
		if (!process_memory_read(memory, address + done, text + done, size))
			return NULL;
		if (memchr(text + done, '\0', size))
			return g_strdup(text);
	}
	return NULL;
}
