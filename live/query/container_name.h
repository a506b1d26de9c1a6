/* What a person would call the owner of a cgroup. Any thread. */
#pragma once

/* A container's short id or name, else the systemd unit, else "[none]". The caller frees it. */
char *container_of_cgroup(const char *path);
