/* Shares a job between this thread and one more, which has ended on return. Any thread. */
#pragma once

/* Each call should take pieces of the job until none is left: there may be only one call. */
void run_on_two_threads(void *(*work)(void *job), void *job);
