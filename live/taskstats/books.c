#include "live/taskstats/books.h"

#include <unistd.h>

#include "config/clock.h"
#include "mmap_ring/system/cgroup.h"

/* Bounds on work and memory. */
#define QUESTIONS_PER_SEC 2500
#define QUESTIONS_MIN 250
#define EXITS_PER_ROUND 20000
#define ANCESTORS_MAX 64

/* By so much may two statements differ on when a process was born. */
#define BIRTH_SLACK (500 * NSEC_PER_MSEC)

void books_init(struct books *books, uint64_t start)
{
	books->pool.threads = g_hash_table_new(NULL, NULL);
	books->pool.delays_since = UINT64_MAX;
	books->by_pid = g_hash_table_new(NULL, NULL);
	books->start = books->round_at = start;
}

static struct client *find_client(const struct books *books, int32_t pid)
{
	return g_hash_table_lookup(books->by_pid, GINT_TO_POINTER(pid));
}

static void drop_client(struct books *books, struct client *client)
{
	if (find_client(books, client->pid) == client)
		g_hash_table_remove(books->by_pid, GINT_TO_POINTER(client->pid));
	g_queue_unlink(&books->clients, &client->link);
	client_free(client, &books->pool);
}

void books_clear(struct books *books)
{
	while (books->clients.head)
		drop_client(books, books->clients.head->data);
	g_hash_table_unref(books->by_pid);
	g_hash_table_unref(books->pool.threads);
	g_clear_pointer(&books->chosen, g_array_unref);
	g_free(books->cgroup);
	wire_close(&books->pool.wire);
}

/* Takes the pid off the list, so that no later process passes for the chosen one. */
static bool claim_choice(struct books *books, int32_t pid)
{
	for (unsigned int i = 0; books->chosen && i < books->chosen->len; i++) {
		if (g_array_index(books->chosen, pid_t, i) == pid) {
			g_array_remove_index_fast(books->chosen, i);
			return true;
		}
	}
	return false;
}

static struct client *add_client(struct books *books, int32_t pid, const struct statement *first)
{
	bool chosen = claim_choice(books, pid);
	struct client *client =
		client_new(pid, first, chosen && books->from_birth ? 0 : books->round_at);

	if (chosen || (!books->chosen && !books->cgroup))
		client->standing = STANDING_TARGET;
	if (chosen)
		client->start_time = MIN(client->start_time, books->start);
	g_hash_table_insert(books->by_pid, GINT_TO_POINTER(pid), client);
	g_queue_push_tail_link(&books->clients, &client->link);
	return client;
}

/* As the collector judges, so that a process's samples and figures share a row. */
static void judge_life(const struct books *books, const struct client *client)
{
	client->lifetime->short_lived = client->start_time > books->start &&
					clock_now() < client->start_time + SHORT_LIFETIME;
}

static void take_exit(struct books *books, const struct statement *exit)
{
	struct client *client = exit->pid ? find_client(books, exit->pid)
					  : client_of_thread(&books->pool, exit->tid);
	bool is_users = books->follows_user && exit->uid == books->uid;

	/* Its number has gone to another process. */
	if (client && client->ended && clock_now() - exit->age > books->round_at &&
	    client->start_time < books->round_at)
		client = NULL;
	if (client ? client->standing == STANDING_OTHER && !is_users : !exit->pid)
		return;
	if (++books->exits > EXITS_PER_ROUND) {
		books->missed = true;
		return;
	}
	if (!client)
		client = add_client(books, exit->pid, exit);
	if (books->follows_user && exit->ends_process)
		client->standing = is_users ? STANDING_TARGET : STANDING_OTHER;
	client_take_exit(client, &books->pool, exit);
	if (client->ended)
		judge_life(books, client);
}

void books_take_exits(struct books *books)
{
	struct statement exit;

	for (int i = 0;
	     i < EXITS_PER_ROUND && wire_next_exit(&books->pool.wire, &exit, &books->missed); i++)
		take_exit(books, &exit);
}

static void find_clients(struct books *books)
{
	g_autoptr(GArray) pids = kernel_list_ids(&kernel_linux, "/proc");
	struct statement first;

	for (GList *link = books->clients.head; link; link = link->next)
		((struct client *)link->data)->absences++;
	for (unsigned int i = 0; i < pids->len; i++) {
		int32_t pid = g_array_index(pids, int32_t, i);
		struct client *client = find_client(books, pid);

		if (!client || client->ended || client->absences > 1) {
			if (!wire_ask(&books->pool.wire, pid, &first))
				continue;
			/* Else it is the zombie of the one that is known. */
			if (!client || clock_now() - first.age > client->start_time + BIRTH_SLACK)
				client = add_client(books, pid, &first);
		}
		client->absences = 0;
	}
}

static void read_cgroup(struct client *client)
{
	g_autofree char *path = NULL;

	if (!client->absences)
		path = cgroup_path_of_thread(&kernel_linux, client->pid, client->pid);
	if (path)
		client_place(client, path);
}

/* What nothing else tells of goes by its parent, as inherited events do. */
static enum standing decide(struct books *books, struct client *client, int depth)
{
	struct client *parent;
	uid_t uid;

	if (client->standing != STANDING_OPEN)
		return client->standing;
	if (books->follows_user && (uid = kernel_user_of(&kernel_linux, client->pid)) != (uid_t)-1)
		return client->standing = uid == books->uid && client->pid != getpid()
						  ? STANDING_TARGET
						  : STANDING_OTHER;
	if (books->cgroup)
		read_cgroup(client);
	if (books->cgroup && client->cgroup)
		return client->standing = cgroup_is_within(client->cgroup, books->cgroup)
						  ? STANDING_TARGET
						  : STANDING_OTHER;
	parent = find_client(books, client->parent);
	if (!parent || depth == ANCESTORS_MAX || client->start_time < books->start ||
	    (!books->cgroup && !books->inherits))
		return client->standing = STANDING_OTHER;
	return client->standing = decide(books, parent, depth + 1);
}

/* False if it has to wait for the next round. */
static bool serve(struct books *books, struct client *client)
{
	bool may_change = books->cgroup || books->follows_user;

	if (client->absences || (client->standing == STANDING_OTHER && !may_change) ||
	    !client_has_run(client))
		return true;
	if (may_change) {
		client->standing = STANDING_OPEN;
		if (decide(books, client, 0) == STANDING_OTHER) {
			client->has_news = true; /* so that its threads are forgotten */
			client->followed_since = client->settled_at = clock_now();
			client->doubted_at = client->unexplained = 0;
			return true;
		}
	}
	if (!books->cgroup && books->needs_cgroups && books->pool.questions > 0)
		read_cgroup(client);
	return client_read(client, &books->pool);
}

/* Where the questions run out, the next round begins with the client after. */
static bool serve_all(struct books *books)
{
	GList *last = NULL;

	books->served_at = clock_now();
	for (GList *link = books->clients.head; link; link = link->next)
		decide(books, link->data, 0);
	for (GList *link = books->clients.head; link; link = link->next)
		if (!serve(books, link->data) && !last)
			last = link;
	while (last && books->clients.tail != last)
		g_queue_push_tail_link(&books->clients, g_queue_pop_head_link(&books->clients));
	return !last;
}

static bool booted_with_delays(void)
{
	g_autofree char *text = NULL;

	return !g_file_test("/proc/sys/kernel/task_delayacct", G_FILE_TEST_EXISTS) ||
	       (g_file_get_contents("/proc/cmdline", &text, NULL, NULL) &&
		g_regex_match_simple("(^| )delayacct( |$)", text, G_REGEX_RAW, 0));
}

void books_open(struct books *books)
{
	if (wire_delays_are_on())
		books->pool.delays_since = booted_with_delays() ? 0 : books->start;
	books->pool.questions = INT64_MAX;
	find_clients(books);
	serve_all(books);
}

static void write_page(struct books *books, struct account_page *page)
{
	for (GList *link = books->clients.head, *next; link; link = next) {
		struct client *client = link->data;

		next = link->next;
		client_report(client, &books->pool,
			      decide(books, client, 0) == STANDING_TARGET ? page : NULL);
		if (client->absences == 1 && !client->ended)
			judge_life(books, client);
		/* It stays for a round, as the parent of those whose records are yet to come. */
		if (client->absences > 1)
			drop_client(books, client);
	}
}

struct account_page *books_take_round(struct books *books)
{
	struct account_page *page = account_page_new();
	struct client_pool *pool = &books->pool;
	uint64_t now = clock_now(), before = books->served_at;

	pool->questions = MAX(QUESTIONS_MIN,
			      QUESTIONS_PER_SEC * MIN(now - before, NSEC_PER_SEC) / NSEC_PER_SEC);
	pool->delays_since = wire_delays_are_on() ? MIN(pool->delays_since, now) : UINT64_MAX;
	books_take_exits(books);
	find_clients(books);
	page->gaps = pool->wire.gaps | !serve_all(books) << ACCOUNT_BEHIND;
	page->span = books->served_at - before;
	/* Whatever has been found gone has left its record by now. */
	books_take_exits(books);
	write_page(books, page);
	page->gaps |= books->missed << ACCOUNT_EXITS_MISSED;
	page->gaps |= (pool->delays_since == UINT64_MAX) << ACCOUNT_DELAYS_OFF;
	books->round_at = now;
	books->exits = 0;
	books->missed = false;
	return page;
}
