#ifndef WHITTLE_COMPARE_H
#define WHITTLE_COMPARE_H

#include "info.h"

/* How a real vertex field differs between nearest points, both ways, in its own units. A vector's difference
 * is a length. The mean and the root mean square weigh by area; `max` is the largest that was met, at any
 * vertex or sample. Places where either mesh has no finite value are left out. */
typedef struct whittle_field_change {
    char name[64];
    double mean, rms, max;
} whittle_field_change;

enum { WHITTLE_MAX_FIELD_CHANGES = 64 };

/* All zeroes writes nothing. */
typedef struct whittle_compare_options {
    const char *heatmap; /* a mesh file: the original, coloured by its distance to the result; or NULL */
    const char *image;   /* a PNG of original, result and error; or NULL */
    uint64_t version;
    /* NULL, or room for WHITTLE_MAX_FIELD_CHANGES: gets one for each field that both meshes have. */
    whittle_field_change *field_changes;
    uint64_t reserved[15];
} whittle_compare_options;

WHITTLE_API whittle_compare_options whittle_compare_defaults(void);

/* In model units. The mean and the root mean square weigh by area. `max` is the largest distance that was
 * met, at any vertex, any sample, or on a fine lattice over the worst faces: never above the true one. */
typedef struct whittle_distances {
    double mean, rms, max;
} whittle_distances;

typedef struct whittle_compare_report {
    whittle_outcome outcome;
    whittle_distances both_ways; /* each way counts for half; `max` is the Hausdorff distance */
    whittle_distances original_to_result, result_to_original;
    whittle_mesh_figures original, result; /* both volumes are taken from the middle of the original */
    double color_scale;                    /* the distance that gets the hottest colour */
    /* The peak signal-to-noise ratio, in dB and at most 100, between the sRGB base colours of nearest points.
     * NaN unless both meshes have colours, and all their textures can be decoded. */
    double color_psnr;
    uint64_t field_change_count; /* of the options' `field_changes` */
    uint64_t reserved[14];
} whittle_compare_report;

/* Measures how far two meshes are from each other. `options` may be NULL, and the files have no output.
 * Collective. Each file that is written is whole or absent. */
WHITTLE_API whittle_status whittle_compare_files(const whittle_job *job, const whittle_files *original,
                                                 const whittle_files *result,
                                                 const whittle_compare_options *options,
                                                 whittle_compare_report *report);

#endif
