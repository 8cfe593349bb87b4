/* Changing which attributes a distributed mesh has. */
#pragma once
#include "store/distributed_mesh.h"

/* Collective. `kinds` has a KIND_BIT for each kind that goes. */
whittle_status drop_attributes(distributed_mesh *mesh, unsigned kinds);
