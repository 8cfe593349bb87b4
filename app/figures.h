/* Printing the figures of meshes, for info and compare. */
#pragma once
#include <jansson.h>
#include <whittle/info.h>

enum { FIGURE_NAME_WIDTH = 20, FIGURE_WIDTH = 16 };

/* A new object. */
json_t *figures_json(const whittle_mesh_figures *figures);

/* Prints a row for each figure, with a column for each of `count` meshes. */
void figures_print(const whittle_mesh_figures *meshes, int count);

/* A number, or null for one that JSON cannot hold. */
json_t *json_figure(double value);
