/* Keeps two runs out of one checkpoint. */
#pragma once
#include "checkpoint/folder.h"

/* For rank 0, with the folder open. False on failure, which another run's lock is too. */
bool checkpoint_lock(checkpoint *checkpoint);
void checkpoint_unlock(checkpoint *checkpoint);
