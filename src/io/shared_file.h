/* A file that ranks on several hosts write together, each its own byte ranges. */
#pragma once

/* Opens it for reading and writing, with any further `flags` of open(). -1, with errno set, on failure. */
int shared_file_open(const char *path, int flags);

/* After syncing: forgets this host's cached pages, which lack the other hosts' bytes. */
void shared_file_forget(int file);
