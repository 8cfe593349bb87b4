#ifndef WHITTLE_STATUS_H
#define WHITTLE_STATUS_H

#ifdef __cplusplus
#define WHITTLE_API extern "C" __attribute__((visibility("default")))
#else
#define WHITTLE_API __attribute__((visibility("default")))
#endif

/* The structs that callers allocate keep their sizes: later fields take the place of `reserved`, which
 * callers leave as it is. The defaults calls set `version`. With 0 there, every later field has its default.
 */
enum { WHITTLE_INTERFACE_VERSION = 1 };

enum { WHITTLE_MESSAGE_SIZE = 1024 };

typedef enum whittle_status {
    WHITTLE_OK,
    WHITTLE_BAD_INPUT,   /* a mesh is missing, damaged, or past a stated limit */
    WHITTLE_BAD_OPTIONS, /* the call makes no sense, whatever the mesh */
    WHITTLE_IO_FAILED,   /* the output or the scratch folder cannot be written */
    WHITTLE_NO_MEMORY,
    WHITTLE_CANCELLED /* the progress callback asked to stop */
} whittle_status;

#endif
