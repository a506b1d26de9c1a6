#include "live/taskstats/client.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "config/clock.h"
#include "config/ids.h"
#include "mmap_ring/system/kernel.h"

#define LATELY (5 * NSEC_PER_SEC)
#define TICK_MAX (10 * NSEC_PER_MSEC)
#define BUSY_PART 100 /* of its life on a CPU: such a thread is taken to have run lately */

struct worker {
	GList link;
	struct client *client;
	struct statement last;
	struct account news;
	char *comm;	      /* from account_name(), or NULL */
	unsigned int edition; /* the client's, when `comm` was made */
	uint64_t start_time;
	uint64_t read_at; /* 0 before the first statement */
	uint64_t ran_at;
	bool has_news;
	bool ended; /* by an exit record; a zombie still answers */
	bool gone;  /* it is dropped with the next report */
};

struct client *client_new(int32_t pid, const struct statement *first, uint64_t since)
{
	struct client *client = g_new(struct client, 1);

	*client = (struct client){
		.pid = pid,
		.parent = first->parent,
		.start_time = clock_now() - first->age,
		.lifetime = g_atomic_rc_box_new0(struct process_lifetime),
		.comm = first->tid == pid ? account_name(first->comm) : NULL,
		.link.data = client,
		.followed_since = since,
		.settled_at = since,
	};
	return client;
}

static void drop_worker(struct worker *worker, struct client_pool *pool)
{
	void *key = GINT_TO_POINTER(worker->last.tid);

	if (g_hash_table_lookup(pool->threads, key) == worker)
		g_hash_table_remove(pool->threads, key);
	g_queue_unlink(&worker->client->threads, &worker->link);
	g_clear_pointer(&worker->comm, g_atomic_rc_box_release);
	g_free(worker);
}

void client_free(struct client *client, struct client_pool *pool)
{
	while (client->threads.head)
		drop_worker(client->threads.head->data, pool);
	g_clear_pointer(&client->comm, g_atomic_rc_box_release);
	g_clear_pointer(&client->cgroup, g_atomic_rc_box_release);
	lifetime_unref(client->lifetime);
	g_free(client);
}

struct client *client_of_thread(const struct client_pool *pool, int32_t tid)
{
	const struct worker *worker = g_hash_table_lookup(pool->threads, GINT_TO_POINTER(tid));

	return worker ? worker->client : NULL;
}

static struct worker *add_worker(struct client *client, struct client_pool *pool, int32_t tid)
{
	struct worker *worker = g_new(struct worker, 1);

	*worker = (struct worker){ .link.data = worker, .client = client, .last.tid = tid };
	g_queue_push_head_link(&client->threads, &worker->link);
	g_hash_table_insert(pool->threads, GINT_TO_POINTER(tid), worker);
	return worker;
}

static bool rename_to(char **name, const char *text)
{
	if (!g_strcmp0(*name, text))
		return false;
	g_clear_pointer(name, g_atomic_rc_box_release);
	*name = account_name(text);
	return true;
}

void client_place(struct client *client, const char *cgroup)
{
	client->edition += rename_to(&client->cgroup, cgroup);
}

/* The first statement of a thread born before `since` is only what later ones are compared to. */
static void book(struct worker *worker, struct client_pool *pool, const struct statement *statement,
		 uint64_t now, uint64_t since)
{
	struct client *client = worker->client;
	struct statement before;

	if (!worker->read_at) {
		worker->start_time = now - MIN(statement->age, now);
		if (worker->start_time < since)
			worker->last = *statement;
		if (statement->runtime > statement->age / BUSY_PART)
			worker->ran_at = now;
	}
	before = worker->last;
	statement_advance(&worker->last, statement, &worker->news);
	client->unexplained -= (int64_t)(worker->last.runtime - before.runtime);
	worker->read_at = now;
	if (worker->last.runtime != before.runtime ||
	    memcmp(worker->last.totals, before.totals, sizeof(before.totals)) != 0) {
		worker->ran_at = now;
		worker->has_news = client->has_news = true;
	}
	if (statement->has_delays && pool->delays_since != UINT64_MAX)
		pool->delays_since = MIN(pool->delays_since, worker->start_time);
	if (statement->tid == client->pid)
		client->edition += rename_to(&client->comm, statement->comm);
}

/* An exit record has the runtime as of the last tick or switch. One that never slept ran the rest.
 */
static uint64_t runtime_since_tick(const struct statement *exit)
{
	uint64_t known = exit->runtime + exit->totals[COUNTER_CPU_WAIT];

	if (exit->totals[COUNTER_VOLUNTARY] || !exit->has_schedule)
		return 0;
	return MIN(exit->age - MIN(known, exit->age), TICK_MAX);
}

void client_take_exit(struct client *client, struct client_pool *pool, const struct statement *exit)
{
	struct worker *worker = g_hash_table_lookup(pool->threads, GINT_TO_POINTER(exit->tid));
	uint64_t now = clock_now();

	if (!worker || worker->client != client || worker->ended)
		worker = add_worker(client, pool, exit->tid);
	book(worker, pool, exit, now, client->followed_since);
	worker->news.runtime += runtime_since_tick(exit);
	worker->ended = true;
	/* A thread too brief for the scheduler to have noted its time still counts. */
	if (worker->start_time >= client->followed_since)
		worker->has_news = client->has_news = true;
	client->start_time = MIN(client->start_time, worker->start_time);
	client->ended |= exit->ends_process;
}

static void read_worker(struct worker *worker, struct client_pool *pool)
{
	struct client *client = worker->client;
	uint64_t now = clock_now();
	struct statement statement;

	pool->questions--;
	g_queue_unlink(&client->threads, &worker->link);
	g_queue_push_tail_link(&client->threads, &worker->link);
	if (!wire_ask(&pool->wire, worker->last.tid, &statement) ||
	    (statement.pid && statement.pid != client->pid)) {
		worker->gone = client->has_news = true;
	} else if (worker->read_at && now - MIN(statement.age, now) > worker->read_at) {
		/* Another thread has its number now. */
		worker->gone = client->has_news = true;
		book(add_worker(client, pool, statement.tid), pool, &statement, now, 0);
	} else if (!worker->ended) {
		book(worker, pool, &statement, now, client->settled_at);
	} else if (!client->ended) {
		/* A zombie, whose totals stand still; or an exec gave its tid to another. */
		worker->last = statement;
		worker->read_at = worker->ran_at = now;
		worker->ended = false;
	}
}

/* 0 if the process has gone. */
static uint64_t read_clock(const struct client *client)
{
	uint64_t runtime;

	return clock_read_process(client->pid, PROCESS_CLOCK_RUNTIME, &runtime) ? runtime : 0;
}

bool client_has_run(struct client *client)
{
	uint64_t now = clock_now(), clock = read_clock(client);

	if (clock && clock != client->clock) {
		client->unexplained += clock > client->clock ? (int64_t)(clock - client->clock) : 1;
		client->clock = clock;
		return true;
	}
	if (!client->doubted_at && client->threads.length && client->unexplained <= 0)
		client->settled_at = now;
	return client->doubted_at || client->has_news;
}

static void find_workers(struct client *client, struct client_pool *pool)
{
	g_autoptr(GArray) tids = kernel_list_ids(&kernel_linux, "/proc/%d/task", client->pid);

	for (unsigned int i = 0; i < tids->len; i++) {
		int32_t tid = g_array_index(tids, int32_t, i);

		if (client_of_thread(pool, tid) != client)
			add_worker(client, pool, tid);
	}
}

/* Only a first thread can stay on as a zombie. */
static bool is_reaped(const struct worker *worker)
{
	return worker->ended && worker->last.tid != worker->client->pid;
}

/* Those not read since `time`: all until the clock is explained, or else those that ran lately. */
static bool read_workers(struct client *client, struct client_pool *pool, uint64_t time, bool all)
{
	GList *next = client->threads.head;

	for (unsigned int left = client->threads.length; left--;) {
		struct worker *worker = next->data;

		next = next->next;
		if (all && worker->read_at && client->unexplained <= 0)
			break;
		if (worker->gone || is_reaped(worker) || worker->read_at >= time ||
		    (!all && (!worker->ran_at || worker->ran_at + LATELY < time)))
			continue;
		if (pool->questions <= 0)
			return false;
		read_worker(worker, pool);
	}
	return true;
}

bool client_read(struct client *client, struct client_pool *pool)
{
	uint64_t now = clock_now();
	bool first = !client->threads.length;

	if (!read_workers(client, pool, now, false))
		return false;
	if (!client->doubted_at && (client->unexplained > 0 || first)) {
		if (pool->questions <= 0)
			return false;
		client->doubted_at = now;
		find_workers(client, pool);
	}
	if (client->doubted_at && !read_workers(client, pool, client->doubted_at, true))
		return false;
	client->settled_at = client->doubted_at ?: now;
	client->doubted_at = 0;
	/* Statements are newer than the clock, and ahead of it by no more than it has gone on. */
	if (client->unexplained < 0)
		client->unexplained =
			MAX(client->unexplained, (int64_t)(client->clock - read_clock(client)));
	client->unexplained = MIN(client->unexplained, 0);
	/* No statement will ever show what an older process ran while it was first read. */
	if (first && client->start_time < client->followed_since) {
		client->clock = read_clock(client);
		client->unexplained = 0;
	}
	return true;
}

/* Taskstats have only the peak. 0 for a kernel thread, and for a process that has ended. */
static uint64_t read_resident(const struct client *client)
{
	char path[32], text[128] = "", *second;
	int fd;

	g_snprintf(path, sizeof(path), "/proc/%d/statm", client->pid);
	fd = client->ended ? -1 : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	second = read(fd, text, sizeof(text) - 1) > 0 ? strchr(text, ' ') : NULL;
	close(fd);
	return second ? strtoull(second, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

static char *share_comm(struct worker *worker)
{
	if (worker->edition != worker->client->edition)
		g_clear_pointer(&worker->comm, g_atomic_rc_box_release);
	worker->edition = worker->client->edition;
	rename_to(&worker->comm, worker->last.comm);
	return g_atomic_rc_box_acquire(worker->comm);
}

static void add_line(struct account_page *page, struct worker *worker,
		     const struct client_pool *pool, uint64_t resident)
{
	const struct client *client = worker->client;
	struct account_line line = {
		.task = { client->pid, worker->last.tid, share_comm(worker),
			  client->cgroup ? g_atomic_rc_box_acquire(client->cgroup) : NULL,
			  client->comm ? g_atomic_rc_box_acquire(client->comm) : NULL,
			  lifetime_ref(client->lifetime) },
		.account = worker->news,
	};

	line.account.values[COUNTER_RESIDENT] = resident;
	line.account.known = pool->wire.known & ~(resident ? 0 : COUNTER_BIT(RESIDENT));
	if (worker->start_time < pool->delays_since)
		line.account.known &= ~COUNTERS_DELAYS;
	g_array_append_val(page->lines, line);
}

void client_report(struct client *client, struct client_pool *pool, struct account_page *page)
{
	uint64_t resident;

	if (!client->has_news)
		return;
	client->has_news = false;
	resident = page ? read_resident(client) : 0;
	for (GList *link = client->threads.head, *next; link; link = next) {
		struct worker *worker = link->data;

		next = link->next;
		if (worker->has_news) {
			if (page && (!pool->tids || ids_have(pool->tids, worker->last.tid)))
				add_line(page, worker, pool, resident);
			worker->news = (struct account){};
			worker->has_news = false;
		}
		if (worker->gone || !page)
			drop_worker(worker, pool);
		else if (is_reaped(worker)) /* /proc may list it a moment more */
			worker->gone = client->has_news = true;
	}
}
