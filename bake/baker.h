/* Baking for levels of detail, in which each part of each level has a small atlas of its own. The finest
 * parts are filled from the input's images, and every other from the parts below it; see transfer.h. */
#pragma once
#include "bake/shape.h"
#include "store/driver.h"

/* Starts as all zeroes, and must not be moved. Its tables are in the scratch arena. */
typedef struct baker {
    task *task;
    bake_source source; /* of its clusters, only the layout and the counts are set */
    bake_plan plan;
    whittle_image_format format;
    uint32_t most_side; /* of an atlas: 2048 once opened, and any multiple of 32 up to 8192 may be set */
    whittle_textures textures;
    bool is_eager;       /* may be set once opened; see bake_plan_for_levels */
    bool is_blended;     /* some baked material is not opaque */
    bool has_damage;     /* in an image, beyond its header */
    stripper *stripper;  /* these three are set if the plan bakes something */
    const layout *shape; /* of the meshes that are simplified, whose materials are the plan's groups */
    layout layout;       /* of textured meshes: that, with texture coordinates and a material */
    bool has_asked;
    store *requests, *blocks; /* see image_blocks.h */
} baker;

/* Local. If not, everything is kept, and no baker is needed. */
bool baker_may_bake(whittle_textures textures, const distributed_mesh *input, const extras *extras);

/* Collective. Reads the images' headers, and refuses a scratch disk that is too small. */
whittle_status baker_open(baker *baker, const distributed_mesh *input, const extras *extras,
                          const whittle_files *files);
/* After any failure too. */
void baker_close(baker *baker);

/* About how many texels the finest level uses for each face, in all maps, from the headers alone. */
double baker_texels_per_face(const baker *baker);

/* Collective. Chooses what to bake, from the input in `clusters`. The plan may bake nothing. `has_damage` is
 * false, unless a run resumes whose baker had that. */
whittle_status baker_plan(baker *baker, distributed_mesh *clusters, whittle_textures textures,
                          bool has_damage);

/* Collective, and needed only for its result: the most texels of one map that a cluster shows. The same
 * clusters are then to be fetched. */
double baker_ask(baker *baker, distributed_mesh *clusters);

/* Collective. Decodes each image once, and gives each cluster the parts that it shows. An image that turns
 * out to be damaged changes the plan. */
whittle_status baker_fetch(baker *baker, distributed_mesh *clusters);
