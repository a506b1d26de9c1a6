/* late_exec: a second thread calls exec, and the new program writes a kilobyte every 10 ms. */
#include <fcntl.h>
#include <pthread.h>

#include "workload.h"

static void *relaunch(void *path)
{
	usleep(300000);
	execl(path, path, "again", NULL);
	return NULL;
}

int main(int argc, char **argv)
{
	static const char block[1024];
	int sink = open("/dev/null", O_WRONLY);
	pthread_t thread;

	if (argc == 1) {
		pthread_create(&thread, NULL, relaunch, argv[0]);
		return pthread_join(thread, NULL);
	}
	while (write(sink, block, sizeof(block)) > 0)
		usleep(10000);
	return 1;
}
