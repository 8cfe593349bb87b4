/* The runtime for cluster hierarchies: culling, level-of-detail selection and decoding, on plain bytes.
 * It reads no file and needs only libwhittle_cut. docs/hierarchy-format.md specifies the bytes.
 *
 * Open the head, then each frame: select, draw, fetch the wanted pages and add them. Only opening
 * allocates. Calls that take a const hierarchy may run on several threads at once. */
#ifndef WHITTLE_CUT_H
#define WHITTLE_CUT_H

#include "status.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    WHITTLE_CUT_VERSION = 2,         /* the newest format; all earlier ones open too */
    WHITTLE_CUT_FILE_OFFSET = 4096,  /* where the stream starts in an .h5 file; all ranges count from there */
    WHITTLE_CUT_HEAD_LIMIT = 16384,  /* no head is longer */
    WHITTLE_CUT_CLUSTER_LIMIT = 256, /* no cluster has more triangles, or more vertices */
    WHITTLE_CUT_ATLAS_STEP = 32,     /* an atlas's sides are multiples of this, */
    WHITTLE_CUT_ATLAS_LIMIT = 2048,  /* and no longer than this */
    WHITTLE_CUT_MAP_LIMIT = 16       /* no atlas has more images */
};

typedef enum whittle_cut_status {
    WHITTLE_CUT_OK,
    WHITTLE_CUT_FOREIGN, /* not a hierarchy */
    WHITTLE_CUT_NEWER,
    WHITTLE_CUT_DAMAGED, /* cut short, or failing its checksum */
    WHITTLE_CUT_NO_MEMORY,
    WHITTLE_CUT_MISUSE,     /* misaligned bytes, an absent page or cluster, or a singular transform */
    WHITTLE_CUT_BAD_VERSION /* of a query: see status.h */
} whittle_cut_status;

/* Static text that reads well after a file's name and a colon. */
WHITTLE_API const char *whittle_cut_message(whittle_cut_status status);

/* The head */

typedef struct whittle_hierarchy whittle_hierarchy;

typedef struct whittle_cut_range {
    uint64_t offset, size;
} whittle_cut_range;

typedef struct whittle_cut_level {
    uint64_t clusters, triangles, bytes, pages;
    double error; /* the largest own error of its clusters, in model units */
} whittle_cut_level;

typedef enum whittle_cut_attribute_kind {
    WHITTLE_CUT_COLOR,    /* sRGB in 0..1: three floats, or four with alpha */
    WHITTLE_CUT_NORMAL,   /* three floats */
    WHITTLE_CUT_TEXCOORD, /* two floats; V points up, so glTF's is 1 - V */
    WHITTLE_CUT_MATERIAL, /* a label, equal at a triangle's corners; a cluster may mix materials */
    WHITTLE_CUT_FIELD,    /* the sum of one or two floats */
    WHITTLE_CUT_LABEL,
    WHITTLE_CUT_FACE_LABEL /* equal at a triangle's corners */
} whittle_cut_attribute_kind;

typedef struct whittle_cut_attribute {
    uint32_t kind;          /* a whittle_cut_attribute_kind */
    uint32_t source_type;   /* 0 to 7: int8, uint8, int16, uint16, int32, uint32, float, double */
    uint32_t offset, width; /* in words of a vertex's row */
    double divisor;         /* values are multiples of its inverse; 0 where they are kept bit for bit */
    char name[64];
} whittle_cut_attribute;

typedef struct whittle_cut_info {
    uint64_t size;             /* of the whole stream */
    double origin[3], grid;    /* a position in model units is origin + grid * its grid coordinates */
    double lower[3], upper[3]; /* the input's box; page 0 has that of all levels */
    double finest_error;       /* what snapping to the grid costs, in model units */
    uint32_t page_count, level_count, attribute_count, row_width;
    uint32_t max_triangles, max_vertices; /* of a cluster */
    uint32_t asset_count;                 /* asset 0 is JSON with the materials; asset 1 + i is image i */
    whittle_cut_range asset_table;
    const whittle_cut_level *levels; /* finest first */
    const whittle_cut_attribute *attributes;
    uint32_t format_version;
    uint32_t map_count;            /* the images of each page's atlas; 0 unless textures were baked */
    uint64_t baked_material_count; /* materials below this number show their page's atlas */
    uint64_t atlas_texels;         /* of one map, over all pages */
    uint64_t reserved[5];
} whittle_cut_info;

/* `bytes` is the start of the stream: WHITTLE_CUT_HEAD_LIMIT bytes or more, or all of it. The head is
 * copied. No page is resident yet. A failure leaves NULL, which closing accepts. */
WHITTLE_API whittle_cut_status whittle_cut_open(const void *bytes, size_t size,
                                                whittle_hierarchy **hierarchy);
WHITTLE_API void whittle_cut_close(whittle_hierarchy *hierarchy);
WHITTLE_API const whittle_cut_info *whittle_cut_describe(const whittle_hierarchy *hierarchy);

/* Where an asset lies, given the bytes of the `asset_table` range; and whether its bytes are whole. */
WHITTLE_API whittle_cut_status whittle_cut_find_asset(const whittle_hierarchy *hierarchy, const void *table,
                                                      uint32_t asset, whittle_cut_range *range);
WHITTLE_API whittle_cut_status whittle_cut_check_asset(const whittle_hierarchy *hierarchy, const void *table,
                                                       uint32_t asset, const void *bytes);

/* Pages. Each holds one group of clusters, and says where the pages that refine them lie. They follow the
 * head without gaps, coarse first, and page 0 is the root. */

typedef struct whittle_cut_bounds {
    double center[3], radius, error; /* in model units */
} whittle_cut_bounds;

typedef struct whittle_cut_page {
    whittle_cut_range range;
    uint32_t number, level;
    uint32_t cluster_count, vertex_count, triangle_count;
    bool usable;               /* all the coarser pages that it refines are resident and usable */
    bool needed;               /* it is usable, and so is a page that refines it */
    double lower[3], upper[3]; /* holds its clusters and all that refine them, in model units */
    uint64_t reserved[4];
} whittle_cut_page;

#define WHITTLE_CUT_NO_PAGE UINT32_MAX

typedef struct whittle_cut_cluster {
    uint32_t vertex_count, triangle_count;
    uint32_t finer_page;            /* the page that refines it; WHITTLE_CUT_NO_PAGE for input triangles */
    int32_t lower[3], upper[3];     /* in grid coordinates */
    double center[3], radius;       /* in model units */
    double cone_axis[3], cone_sine; /* all normals lie within asin(cone_sine) of the axis; 1 for no cone */
    whittle_cut_bounds own, parent; /* their errors bound the distance to the input */
    /* At least those errors, and also the size of a texel and of the colours and normals that were lost. It
     * is chosen when the parent's shows and its own does not. */
    double own_visual_error, parent_visual_error;
    uint64_t reserved[2];
} whittle_cut_cluster;

/* Checks the page that `bytes` starts with, and makes it resident in place of any earlier copy. More bytes
 * may follow. They are aligned to 8 and borrowed until the page is removed. `added` may be NULL. */
WHITTLE_API whittle_cut_status whittle_cut_add_page(whittle_hierarchy *hierarchy, const void *bytes,
                                                    size_t size, whittle_cut_page *added);

/* Pages may come and go in any order, and cuts stay free of cracks. Removing a `needed` page idles all
 * that refine it, so evict the others first. */
WHITTLE_API void whittle_cut_remove_page(whittle_hierarchy *hierarchy, uint32_t page);

/* Both are false where the page is not resident. */
WHITTLE_API bool whittle_cut_describe_page(const whittle_hierarchy *hierarchy, uint32_t page,
                                           whittle_cut_page *described);
WHITTLE_API bool whittle_cut_describe_cluster(const whittle_hierarchy *hierarchy, uint32_t page,
                                              uint32_t cluster, whittle_cut_cluster *described);

/* One image of the atlas that a page's clusters share. Their first texture coordinates run over it. */
typedef struct whittle_cut_atlas {
    uint32_t width, height; /* the same for all maps of a page */
    uint32_t offset, size;  /* of the image's file, within the page's bytes */
    const char *mime_type;  /* static: "image/jpeg", "image/png" or "image/webp" */
    double texel_size;      /* the mean, in model units */
    uint64_t reserved[4];
} whittle_cut_atlas;

/* False where the page is not resident or has no atlas, or `map` is not below `map_count`. */
WHITTLE_API bool whittle_cut_describe_atlas(const whittle_hierarchy *hierarchy, uint32_t page, uint32_t map,
                                            whittle_cut_atlas *described);

typedef union whittle_cut_word {
    float real;
    uint32_t label;
} whittle_cut_word;

/* Writes three grid coordinates and a row of `row_width` words for each vertex, and three vertex numbers,
 * counter-clockwise, for each triangle. `rows` may be NULL. */
WHITTLE_API whittle_cut_status whittle_cut_decode(const whittle_hierarchy *hierarchy, uint32_t page,
                                                  uint32_t cluster, int32_t *positions,
                                                  whittle_cut_word *rows, uint8_t *corners);

/* Culling. Matrices are column-major, as in OpenGL, glTF, cglm and three.js. */

typedef enum whittle_depth_range {
    WHITTLE_DEPTH_MINUS_ONE_TO_ONE, /* OpenGL and WebGL */
    WHITTLE_DEPTH_ZERO_TO_ONE       /* Vulkan, Direct3D, Metal and WebGPU, reversed or not */
} whittle_depth_range;

typedef struct whittle_frustum {
    double planes[6][4]; /* unit normals that point inwards, and offsets */
} whittle_frustum;

/* `view_projection` applies to world positions minus `origin`. With the eye as the origin, floats suffice
 * at any coordinates. The far plane may be at infinity. */
WHITTLE_API whittle_frustum whittle_frustum_from_matrix(const float view_projection[16],
                                                        const double origin[3], whittle_depth_range depth);

enum { WHITTLE_ALL_PLANES = 63 };

/* False when the shape is wholly outside. Only the planes whose bits are set in `*planes` are tested, and
 * those that the shape is wholly inside are cleared, so that what it contains need not test them. */
WHITTLE_API bool whittle_frustum_meets_sphere(const whittle_frustum *frustum, const double center[3],
                                              double radius, uint32_t *planes);
WHITTLE_API bool whittle_frustum_meets_box(const whittle_frustum *frustum, const double lower[3],
                                           const double upper[3], uint32_t *planes);

/* Selection */

typedef struct whittle_cut_query {
    double transform[16];    /* model to world: any affine map that has an inverse */
    double eye[3];           /* in the world */
    double projection_scale; /* height in pixels / (2 tan(vertical field of view / 2)); or 0 */
    double max_error;        /* in pixels; with a projection scale of 0, in world units */
    uint64_t max_triangles; /* after culling; the error rises until the cut fits or is the root. 0 for none */
    const whittle_frustum *frustum; /* in the world; NULL culls nothing */
    bool cull_backfaces;            /* by normal cone, as seen from `eye` */
    uint64_t version;
    uint64_t geometry_only; /* if not 0, selects by the geometric error in place of the visual one */
    uint64_t reserved[7];
} whittle_cut_query;

/* The identity transform and no limit: the finest cut. */
WHITTLE_API whittle_cut_query whittle_cut_defaults(void);

typedef struct whittle_cut_choice {
    uint32_t page, cluster;
} whittle_cut_choice;

typedef struct whittle_cut_request {
    whittle_cut_range range;
    double priority; /* the error that shows until it arrives, in the units of max_error */
    uint32_t page;
} whittle_cut_request;

typedef struct whittle_cut_counts {
    uint64_t triangles;
    uint32_t tested_groups, groups_culled_by_sphere, groups_culled_by_box;
    uint32_t tested_clusters, culled_by_sphere, culled_by_box, culled_by_cone;
} whittle_cut_counts;

/* The caller sets the arrays and their capacities, which may be 0. A count may exceed its capacity: the
 * array then holds only the first, or most urgent, items. */
typedef struct whittle_cut {
    whittle_cut_choice *clusters; /* those of one page are adjacent, in rising order */
    whittle_cut_request *wanted;  /* most urgent first */
    uint32_t *used;               /* the pages that this cut rests on, drawn or not, for eviction by age */
    uint32_t cluster_capacity, wanted_capacity, used_capacity;
    uint32_t cluster_count, wanted_count, used_count;
    double error; /* the largest of a simplified cluster, in max_error's units; infinite without the root */
    whittle_cut_counts counts;
    double geometric_error; /* the same for the bound on the distance alone, which is no larger */
    uint64_t reserved[7];   /* for later results; never read */
} whittle_cut;

/* Chooses, from the resident pages alone, clusters that cover the surface once and without cracks. When no
 * page is wanted, the cut is the same as with every page resident. */
WHITTLE_API whittle_cut_status whittle_cut_select(const whittle_hierarchy *hierarchy,
                                                  const whittle_cut_query *query, whittle_cut *cut);

#endif
