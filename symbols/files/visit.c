#include "symbols/files/visit.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

/* Above the number of threads that read files. */
#define PLACES_MAX 256

struct place {
	uint64_t id;
	unsigned int visitors;
};

/* Threads are the whole process's, and one that hangs outlives its session. */
static unsigned int add_visitors(uint64_t id, int change)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct place places[PLACES_MAX];
	static size_t count;
	unsigned int visitors = 0;
	size_t i = 0;

	pthread_mutex_lock(&lock);
	while (i < count && places[i].id != id)
		i++;
	if (i == count && change > 0 && count < PLACES_MAX)
		places[count++] = (struct place){ id, 0 };
	if (i < count && !(visitors = places[i].visitors += change))
		places[i] = places[--count];
	pthread_mutex_unlock(&lock);
	return visitors;
}

visit visit_begin(uint64_t place)
{
	return place && add_visitors(place, 1) ? place : 0;
}

void visit_end(visit place)
{
	add_visitors(place, -1);
}

bool visit_is_futile(uint64_t place)
{
	if (add_visitors(place, 0) < VISITORS_MAX)
		return false;
	errno = ETIMEDOUT;
	return true;
}

uint64_t visit_place_of(int fd)
{
	struct statx status;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status))
		return 0;
	return makedev(status.stx_dev_major, status.stx_dev_minor);
}
