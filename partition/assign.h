/* Which rank gets which cluster. No result depends on it. */
#pragma once
#include "partition/partition.h"

/* Collective. Sets the plan's owners from the cells' weights. Given `held`, this rank's part of each weight,
 * clusters stay where they are as far as the balance allows. */
void assign_clusters(partition *plan, const uint64_t *weights, const uint64_t *held, task *task);
