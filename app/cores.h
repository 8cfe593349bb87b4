#pragma once

/* How many cores this process may keep busy: its affinity mask, within any cgroup's CPU quota. */
unsigned cores_allowed(void);
