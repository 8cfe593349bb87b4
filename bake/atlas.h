/* A new atlas for one mesh: its charts, packed onto pages, as texture coordinates. */
#pragma once
#include "bake/packing.h"
#include "store/task.h"

enum { MOST_PAGE_SIDE = 4096 };

/* As few equal pages as hold nearly `texels`, and never more than that unless it is under 16. */
page_layout pages_for(uint64_t texels);

/* Unless the layout has one of the kind. */
void add_atlas_attribute(task *task, layout *layout, attribute_kind kind, const char *name, uint32_t width);

typedef struct atlas {
    mesh mesh;       /* the same faces in the same order, with a point's vertices split between charts */
    uint32_t *pages; /* for each face; NO_INDEX where it is not charted */
    uint32_t chart_count;
    double texel_size; /* in model units */
} atlas;

/* `layout` starts with the mesh's own attributes, and has texture coordinates. The first set is filled for
 * the faces that are charted, and so are tangents if it has those, for which the mesh needs normals. False
 * when `arena` has failed, as it does if the pages are too small for the charts. */
bool atlas_make(atlas *atlas, const mesh *mesh, const bool *is_charted, page_layout pages,
                const layout *layout, arena *arena);

/* The same for charts that are already packed. */
bool atlas_of_packing(atlas *atlas, const mesh *mesh, const bool *is_charted, const chart_set *charts,
                      const packing *packing, page_layout pages, const layout *layout, arena *arena);
