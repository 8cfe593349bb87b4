#ifndef WHITTLE_STATUS_H
#define WHITTLE_STATUS_H

#ifdef __cplusplus
#define WHITTLE_API extern "C" __attribute__((visibility("default")))
#else
#define WHITTLE_API __attribute__((visibility("default")))
#endif

/* Callers start each struct that has a `version` from its defaults call, or from all zeroes where it says so,
 * and leave `version` and `reserved` alone. A newer version, or a reserved word that is not 0, is refused.
 *
 * No public struct ever changes its size or moves a field; tests/unit/test_interface.c pins them. To add a
 * field, put it just before `reserved`, shorten that by as many words, and let 0 mean what happened before.
 * The first such change after a release raises this number. A struct without `reserved` never grows. */
enum { WHITTLE_INTERFACE_VERSION = 2 };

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
