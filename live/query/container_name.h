/* What a person would call the owner of a cgroup. Any thread. */
#pragma once

/* The whole id or the name of the container that a cgroup's folder is for, or NULL. To be freed. */
char *container_of_folder(const char *part);

/* A container's short id or name, else the systemd unit, else "[none]". The caller frees it. */
char *container_of_cgroup(const char *path);
