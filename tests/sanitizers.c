/* Linked into MPI programs in a sanitizer build; the sanitizers look these names up. */
#include <stdlib.h>

/* Open MPI leaks from modules that it has unloaded, so no suppression can name them. Runs without a
 * launcher go through the same code of ours, and are checked. */
__attribute__((used, visibility("default"))) int __lsan_is_turned_off(void)
{
    return getenv("PMIX_RANK") != NULL;
}
