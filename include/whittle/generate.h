#ifndef WHITTLE_GENERATE_H
#define WHITTLE_GENERATE_H

#include "files.h"
#include "job.h"

typedef enum whittle_shape {
    WHITTLE_SHAPE_BODY,    /* closed, connected and rough, with uneven detail; about 3 units across */
    WHITTLE_SHAPE_TERRAIN, /* open, with flats and cliffs; 2 units across, Z up */
    WHITTLE_SHAPE_SCAN     /* rooms with holes, handles, thin sheets and small components; in metres, Z up */
} whittle_shape;

/* All zeroes gives the defaults, but `triangles` must be set. */
typedef struct whittle_generate_options {
    whittle_shape shape;
    uint64_t triangles; /* up to 10^11, and for a scan at least 500; met within 0.1% from 10^5 on */
    uint64_t seed;      /* more triangles give the same seed's shape in finer detail */
    /* Read only for a scan: about how many its texture atlas has over all pages; 0 for no texture. */
    uint64_t texels;
    uint64_t version, reserved[16];
} whittle_generate_options;

WHITTLE_API whittle_generate_options whittle_generate_defaults(void);

typedef struct whittle_generate_report {
    whittle_outcome outcome;
    uint64_t triangles, vertices;
    uint64_t reserved[16];
} whittle_generate_report;

/* Writes a scan-like mesh. PLY without a texture goes straight to the file, and needs no scratch. Collective.
 */
WHITTLE_API whittle_status whittle_generate_file(const whittle_job *job, const char *output,
                                                 const whittle_generate_options *options,
                                                 whittle_generate_report *report);

/* The same for `files->output`, with its writing options; images are PNG by default. The inputs are not used.
 */
WHITTLE_API whittle_status whittle_generate_files(const whittle_job *job, const whittle_files *files,
                                                  const whittle_generate_options *options,
                                                  whittle_generate_report *report);

#endif
