/*
 * Why a BPF program cannot run at samples here. Each reason is a phrase that begins with "needs".
 * Any thread that may read a file.
 */
#pragma once

#include <sys/utsname.h>

/* NULL unless reading user memory in an interrupt can hang this kernel. */
const char *refusal_of_kernel(const struct utsname *system);

/* For a load that failed with this errno. */
const char *refusal_of_load(int code);
