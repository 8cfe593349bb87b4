/* From an open scene to the tables of a kept one. */
#pragma once
#include "io/gltf/scene.h"

/* Leaves the scene with one placement for each mesh, and completes the source's layouts. False on failure. */
bool kept_plan(scene *scene);
