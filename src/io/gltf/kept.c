#include "io/gltf/kept.h"
#include <stdlib.h>

void kept_close(kept_scene *scene)
{
    free(scene->meshes);
    free(scene->parts);
    free(scene->placements);
    free(scene->links);
    json_decref(scene->document);
    store_destroy(scene->carried);
    *scene = (kept_scene){0};
}
