/* The causes that block a thread, and how each is told from a wait for work. */
#include "live/why/causes.h"

/* A peer that answers sooner is not slow, however much of its client's time that adds up to. */
#define SLOW_REPLY (10 * NSEC_PER_MSEC)

/* A longer silence may as well be a subscription, or a queue that is empty. */
#define LONG_SILENCE (2 * NSEC_PER_SEC)

/* The mean number of threads that do something else, if a lock is held nearly all the time. */
#define HOLDER_LOAD 0.8

/* A kernel thread mostly waits on behalf of some process, which is the one to name. */
#define KERNEL_THREAD_WEIGHT 0.1

#define DOING_WITHOUT_WORK (DOING(NO_WORK) | DOING(POLL) | DOING(CONDITION))
#define DOING_READS (DOING(RECEIVE) | DOING(POLL))

struct stall {
	enum finding_kind kind;
	unsigned int activities;
	const char *object;
	thread_test *of_thread; /* these two may be NULL */
	bool (*holds)(const struct evidence *evidence, const struct extent *extent);
	bool unsure;
	bool has_peer;
};

/*
 * The threads of some pools queue up on a mutex, whose holder waits for the next job. It does so in
 * the function that took the lock.
 */
static bool is_no_pool(const struct evidence *evidence, const struct extent *extent)
{
	const GArray *places = extent->group->places;
	uint64_t without_work = 0;

	for (size_t i = 0; extent->place.function && i < places->len; i++) {
		const struct place *place = &g_array_index(places, struct place, i);

		if (place->function == extent->place.function &&
		    1U << place->activity & DOING_WITHOUT_WORK)
			without_work += place->time;
	}
	return without_work < evidence->span / 2;
}

/* A lock has several takers and a holder, where a pool at rest only has sleepers. */
static bool may_be_lock(const struct evidence *evidence, const struct extent *extent)
{
	return extent->place.in_application && extent->threads > 1 &&
	       extent->load / extent->share - extent->load >= HOLDER_LOAD &&
	       is_no_pool(evidence, extent);
}

static bool takes_futex(const struct evidence *evidence G_GNUC_UNUSED,
			const struct thread_times *thread)
{
	return thread_repeats(thread, DOING(FUTEX));
}

/* No thread stirs, and none listens for anything that could bring work. */
static bool may_be_deadlock(const struct evidence *evidence, const struct extent *extent)
{
	return evidence->chosen && extent->place.in_application &&
	       !extent_measure(evidence, extent->group, DOING(FUTEX), 0, takes_futex).threads &&
	       !group_load(evidence, extent->group,
			   DOING_ANYTHING & ~(DOING(FUTEX) | DOING(CONDITION)));
}

/* Otherwise reclaim took them, as weigh_reclaim() says. */
static bool has_room_for_pages(const struct evidence *evidence G_GNUC_UNUSED,
			       const struct extent *extent)
{
	return !group_reached_memory_limit(extent->group);
}

static uint64_t mean_read(const struct thread_times *thread)
{
	if (!thread_repeats(thread, DOING_READS))
		return UINT64_MAX;
	return thread_time(thread, DOING_READS) / thread_waits(thread, DOING_READS);
}

static bool awaits_replies(const struct evidence *evidence G_GNUC_UNUSED,
			   const struct thread_times *thread)
{
	return thread->peer.role == PEER_SERVER && mean_read(thread) >= SLOW_REPLY &&
	       mean_read(thread) < LONG_SILENCE;
}

/* Most daemons read some silent socket, so that is of interest only in a chosen target. */
static bool may_await_replies(const struct evidence *evidence, const struct thread_times *thread)
{
	enum peer_role role = thread->peer.role;

	if (role == PEER_CLIENT || awaits_replies(evidence, thread) ||
	    mean_read(thread) < SLOW_REPLY)
		return false;
	if (role != PEER_SERVER && thread->times[ACTIVITY_POLL] > thread->times[ACTIVITY_RECEIVE])
		return false;
	if (mean_read(thread) < LONG_SILENCE)
		return true;
	return evidence->chosen && role == PEER_SERVER;
}

static const struct stall stalls[] = {
	{ FINDING_LOCK, DOING(LOCK), "a lock", .holds = is_no_pool },
	{ FINDING_LOCK, DOING(FUTEX), "a futex", takes_futex, may_be_lock, .unsure = true },
	{ FINDING_LOCK, DOING(FUTEX), "a futex", .holds = may_be_deadlock, .unsure = true },
	{ FINDING_DISK, DOING(DISK), .object = "the disk" },
	{ FINDING_FAULTS, DOING(PAGE_IN), "pages to be read in", .holds = has_room_for_pages },
};

static const struct stall socket_stalls[] = {
	{ FINDING_NETWORK, DOING(CONNECT), .object = "a connection to be accepted" },
	{ FINDING_NETWORK, DOING(SEND), .object = "a peer to take what it sends" },
	{ FINDING_NETWORK, DOING(PIPE_FULL), .object = "room in a pipe" },
	{ FINDING_NETWORK, DOING_READS, "a socket", awaits_replies, .has_peer = true },
	{ FINDING_NETWORK, DOING_READS, "a socket", may_await_replies, .unsure = true,
	  .has_peer = true },
};

/* The server that all of the extent's threads wait for, or NULL. */
static const char *common_server(const struct evidence *evidence, const struct stall *stall,
				 const struct extent *extent)
{
	const char *address = extent->heaviest->peer.address;

	for (size_t i = 0; i < extent->group->threads->len; i++) {
		const struct thread_times *thread = extent->group->threads->pdata[i];

		if (stall->of_thread(evidence, thread) && strcmp(thread->peer.address, address))
			return NULL;
	}
	return *address ? address : NULL;
}

/* Returns the finding, or NULL. `local` says whether what it waits for may be in the list too. */
static struct finding *weigh_stall(struct weighing *weighing, const struct group *group,
				   const struct stall *stall, bool *local)
{
	const struct evidence *evidence = weighing->evidence;
	struct extent extent = extent_measure(evidence, group, stall->activities, THREAD_SHARE_MIN,
					      stall->of_thread);
	const char *server;
	struct finding *finding;
	GString *text;

	if (extent.load < LOAD_MIN || extent.share < SHARE_MIN ||
	    (stall->holds && !stall->holds(evidence, &extent)))
		return NULL;
	server = stall->has_peer ? common_server(evidence, stall, &extent) : NULL;
	text = finding_begin(&extent);
	g_string_append_printf(text, " waits %.0f%% of its time for %s", 100 * extent.share,
			       server ?: stall->object);
	extent_say_where(text, &extent);
	if (stall->unsure)
		g_string_append(text, "; cannot tell a stall from a wait for work");
	else if (stall->has_peer)
		g_string_append_printf(text, "; a wait averages %.0f ms",
				       extent.mean_wait / NSEC_PER_MSEC);
	finding = finding_add(weighing, stall->kind, &extent, text, extent.load);
	finding->in_waits = true;
	finding->unsure = stall->unsure;
	if (extent.heaviest->is_kernel_thread)
		finding->weight = KERNEL_THREAD_WEIGHT * extent.share;
	if (local)
		*local = extent.heaviest->peer.local || stall->activities == DOING(PIPE_FULL);
	return finding;
}

void weigh_stalls(struct weighing *weighing, const struct group *group)
{
	for (size_t i = 0; i < G_N_ELEMENTS(stalls); i++)
		weigh_stall(weighing, group, &stalls[i], NULL);
}

/* A client waits because its server is slow, so what slows another local process goes first. */
static void yield_to_servers(const struct weighing *weighing, const struct group *group,
			     struct finding *client)
{
	double heaviest = 0;

	for (size_t i = 0; i < weighing->findings->len; i++) {
		const struct finding *other = &g_array_index(weighing->findings, struct finding, i);

		if (other->kind != FINDING_NETWORK && other->kind != FINDING_MEMORY &&
		    !other->unsure && !finding_is_of(other, group))
			heaviest = MAX(heaviest, other->weight);
	}
	if (heaviest)
		client->weight = MIN(client->weight, heaviest * 0.99);
}

void weigh_sockets(struct weighing *weighing, const struct group *group)
{
	for (size_t i = 0; i < G_N_ELEMENTS(socket_stalls); i++) {
		bool local;
		struct finding *finding = weigh_stall(weighing, group, &socket_stalls[i], &local);

		if (finding && local)
			yield_to_servers(weighing, group, finding);
	}
}
