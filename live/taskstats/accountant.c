#include "live/taskstats/accountant.h"

#include <poll.h>

#include "config/clock.h"
#include "live/taskstats/books.h"
#include "mmap_ring/system/cgroup.h"

/* After a batch of exits, so that a storm of them costs few wake-ups. */
#define EXITS_PAUSE (20 * NSEC_PER_MSEC)

struct accountant {
	struct books books;
	struct schedule schedule;
	uint64_t history_size;
	pthread_t thread;
	struct mailbox stop; /* only ever rung */
	struct mailbox pages;
	struct mailbox *display;
	atomic_uint_fast64_t bytes_in_transit;
	atomic_uint_fast64_t posted_until;

	/* The display's own. */
	GQueue early; /* pages that came before their slices */
	uint64_t delivered_until;
};

/* False if it is told to stop first. */
static bool listen_until(struct accountant *accountant, uint64_t deadline)
{
	struct pollfd fds[] = {
		{ .fd = accountant->stop.fd, .events = POLLIN },
		{ .fd = wire_fd(&accountant->books.pool.wire), .events = POLLIN },
	};
	bool pausing = false;

	for (uint64_t now; (now = clock_now()) < deadline;) {
		struct timespec left =
			clock_timespec(pausing ? MIN(deadline - now, EXITS_PAUSE) : deadline - now);
		int ready = ppoll(fds, pausing ? 1 : 2, &left, NULL);

		if (ready > 0 && fds[0].revents)
			return false;
		pausing = ready > 0;
		if (pausing)
			books_take_exits(&accountant->books);
	}
	return true;
}

static void post(struct accountant *accountant, struct account_page *page, uint64_t until)
{
	/* A stalled display gets dashes. */
	if (accountant->bytes_in_transit > accountant->history_size) {
		account_page_free(page);
	} else {
		accountant->bytes_in_transit += account_page_bytes(page);
		mailbox_post(&accountant->pages, page);
	}
	accountant->posted_until = until;
	mailbox_ring(accountant->display);
}

static void *run(void *argument)
{
	struct accountant *accountant = argument;
	const struct schedule *schedule = &accountant->schedule;
	uint64_t start = schedule->start;

	pthread_setname_np(pthread_self(), "ktop-accounts");
	books_open(&accountant->books);
	for (bool more = true; more;) {
		uint64_t end = schedule_slice_end(schedule, start);
		struct account_page *page;

		more = listen_until(accountant, end);
		/* After a stall, the last slice that is over gets it all, with the true span. */
		while (more && end < schedule->end &&
		       schedule_slice_end(schedule, end) <= clock_now()) {
			start = end;
			end = schedule_slice_end(schedule, start);
		}
		page = books_take_round(&accountant->books);
		page->start = start;
		more &= end < schedule->end;
		post(accountant, page, more ? end : UINT64_MAX);
		start = end;
	}
	return NULL;
}

static void aim(struct books *books, const struct settings *settings, const GArray *chosen)
{
	const struct target_settings *target = &settings->target;
	bool has_pids = target->pids && target->pids->len;
	bool has_tids = target->tids && target->tids->len;

	books->chosen = chosen ? g_array_copy((GArray *)chosen) : NULL;
	books->pool.tids = has_tids && !has_pids ? target->tids : NULL;
	books->inherits = !target->no_inherit;
	books->from_birth = target->command && !has_pids && !has_tids && !target->has_uid;
	books->cgroup = target->cgroup ? cgroup_path_of_name(&kernel_linux, target->cgroup) : NULL;
	books->follows_user = target->has_uid && !target->no_inherit;
	books->uid = target->uid;
	books->needs_cgroups = settings->rows.cgroups || !settings->output.batch;
}

static void release(struct accountant *accountant)
{
	books_clear(&accountant->books);
	mailbox_clear(&accountant->stop, NULL);
	mailbox_clear(&accountant->pages, (GDestroyNotify)account_page_free);
	g_queue_clear_full(&accountant->early, (GDestroyNotify)account_page_free);
	g_free(accountant);
}

struct accountant *accountant_start(const struct settings *settings,
				    const struct schedule *schedule, const GArray *chosen,
				    struct mailbox *display, unsigned int *gaps)
{
	struct accountant *accountant;
	struct wire wire;

	if (!wire_open(&wire)) {
		*gaps = wire.gaps;
		return NULL;
	}
	/* Before the command starts, so that none of its children ends unheard. */
	wire_listen(&wire);
	accountant = g_new(struct accountant, 1);
	*accountant = (struct accountant){
		.books.pool.wire = wire,
		.schedule = *schedule,
		.history_size = settings->time.history_size,
		.stop.fd = -1,
		.pages.fd = -1,
		.display = display,
	};
	aim(&accountant->books, settings, chosen);
	books_init(&accountant->books, schedule->start);
	if (mailbox_init(&accountant->stop, NULL) && mailbox_init(&accountant->pages, NULL) &&
	    !pthread_create(&accountant->thread, NULL, run, accountant))
		return accountant;
	*gaps = 1U << ACCOUNT_NO_THREAD;
	release(accountant);
	return NULL;
}

void accountant_free(struct accountant *accountant)
{
	mailbox_ring(&accountant->stop);
	pthread_join(accountant->thread, NULL);
	release(accountant);
}

void accountant_deliver(struct accountant *accountant, struct history *history, bool complete)
{
	struct account_page *page;
	GQueue posted;

	if (complete)
		mailbox_ring(&accountant->stop);
	accountant->delivered_until = accountant->posted_until;
	posted = mailbox_take(&accountant->pages);
	while ((page = g_queue_pop_head(&posted)))
		g_queue_push_tail(&accountant->early, page);
	while ((page = g_queue_peek_head(&accountant->early)) &&
	       history_seek(history, page->start)) {
		accountant->bytes_in_transit -= account_page_bytes(page);
		history_add_accounts(history, g_queue_pop_head(&accountant->early));
	}
}

bool accountant_is_pending(const struct accountant *accountant, uint64_t time)
{
	return accountant->delivered_until < time;
}
