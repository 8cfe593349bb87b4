/* The records of a hierarchy's stream, as docs/hierarchy-format.md specifies them. */
#pragma once
#include <whittle/cut.h>

#define HIERARCHY_MAGIC "WHITTLEH"
#define HIERARCHY_DATASET "hierarchy"

enum { NO_SOURCE = UINT16_MAX, NO_CONE = UINT8_MAX, MAX_LEVELS = 200, PAGE_PADDING = 8, ORDER_BITS = 5 };

/* Lengths are in grid steps. */
typedef struct group_record {
    uint64_t offset;
    uint32_t size, page;
    int32_t lower[3], upper[3], center[3];
    float radius, error;
    uint16_t made, held;
} group_record;

typedef struct meshlet_record {
    int32_t lower[3], upper[3];
    float radius;
    int8_t axis[3];
    uint8_t sine;
    uint32_t geometry;
    uint16_t source;
    uint8_t last_vertex, last_triangle;
} meshlet_record;

typedef struct page_record {
    uint64_t checksum;
    group_record group;
    uint32_t level;
    uint16_t source_count, meshlet_count;
    group_record sources[];
} page_record;

typedef struct image_record {
    uint32_t offset, size; /* within the page */
} image_record;

/* From version 2, after a page's meshlet records. The visual errors of its sources follow, as floats. */
typedef struct appearance_record {
    float visual_error, texel_size;
    uint16_t width, height;
    image_record images[]; /* one for each map */
} appearance_record;

/* From version 2, after the head's attribute records. */
typedef struct baking_record {
    uint32_t map_count, material_count;
    uint64_t texels;
} baking_record;

typedef struct asset_record {
    uint64_t offset, size, checksum;
} asset_record;

typedef struct head_record {
    char magic[8];
    uint32_t version, head_size;
    uint64_t checksum, size;
    double origin[3], grid, finest_error, lower[3], upper[3];
    uint64_t asset_table, asset_table_checksum;
    uint32_t page_count, level_count, attribute_count, asset_count;
    uint32_t max_triangles, max_vertices;
    group_record root;
    whittle_cut_level levels[];
} head_record;

_Static_assert(sizeof(group_record) == 64 && sizeof(meshlet_record) == 40 && sizeof(page_record) == 80 &&
                   sizeof(head_record) == 224 && sizeof(whittle_cut_attribute) == 88 &&
                   sizeof(appearance_record) == 12 && sizeof(baking_record) == 16,
               "records have no padding");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are read in place");

/* An edge to continue from, and the third vertex of its triangle. */
typedef struct gate {
    uint8_t from, to, behind, unused;
} gate;

/* The parallelogram rule. */
static inline uint32_t predict(const uint32_t *values, gate made_at)
{
    return values[made_at.from] + values[made_at.to] - values[made_at.behind];
}

/* A gate that predicts the value of `vertex`. */
static inline gate gate_after(uint32_t vertex)
{
    return (gate){(uint8_t)vertex, (uint8_t)vertex, (uint8_t)vertex, 0};
}

static inline const meshlet_record *page_meshlets(const page_record *page)
{
    return (const meshlet_record *)(page->sources + page->source_count);
}

static inline const appearance_record *page_appearance(const page_record *page)
{
    return (const appearance_record *)(page_meshlets(page) + page->meshlet_count);
}

static inline size_t appearance_size(size_t map_count, size_t source_count)
{
    return sizeof(appearance_record) + map_count * sizeof(image_record) + source_count * sizeof(float);
}

static inline double meshlet_middle(const meshlet_record *meshlet, int axis)
{
    return ((double)meshlet->lower[axis] + meshlet->upper[axis]) / 2;
}

static inline double cone_axis_squared(const meshlet_record *meshlet)
{
    const int8_t *axis = meshlet->axis;
    return axis[0] * axis[0] + axis[1] * axis[1] + axis[2] * axis[2];
}

/* For values below 2^52. It reads a double's exponent, since x86's baseline bit scan is slow. */
static inline unsigned bit_length(uint64_t value)
{
    const union {
        double real;
        uint64_t bits;
    } odd = {(double)(int64_t)(2 * value + 1)};
    return (unsigned)((odd.bits >> 52) - 1023) & 63;
}

uint64_t stream_checksum(const void *bytes, size_t size);

static inline uint64_t head_checksum(const head_record *head)
{
    return stream_checksum(&head->size, head->head_size - offsetof(head_record, size));
}

static inline uint64_t page_checksum(const page_record *page)
{
    return stream_checksum(&page->group, page->group.size - offsetof(page_record, group));
}
