/* The units of a step: each rank appends those that it makes to a journal of its own, and reads anyone's.
 *
 * begin_step and end_step are collective. The first is told the units that this rank may recall, and gives
 * whether any rank has some. Ending flushes the step to the disk, after a failure too. `recall` begins a
 * unit, and gives its saved parts, each with its kind as its order, if they were made from this very input.
 * If there are none, `put` gives room for each new one (NULL on failure) and `commit` writes them. `replay`
 * is collective: it assigns a sealed step's units to the ranks, and fails unless all are whole. */
#pragma once
#include "store/driver.h"

extern const journal file_journal;
