/* Reading the files in batches. A small file is read whole by one rank, and a large one by all together. */
#pragma once
#include "load/loader.h"

/* Collective. Gives all the files to the loader, or those before the first that fails. */
void read_batches(loader *loader);
