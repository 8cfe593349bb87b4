#include "app/figures.h"
#include "app/values.h"
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define MEMBER(key) #key, offsetof(whittle_mesh_figures, key)

static const struct {
    const char *name, *key;
    size_t offset;
} counts[] = {
    {"triangles", MEMBER(triangles)},
    {"vertices", MEMBER(vertices)},
    {"edges", MEMBER(edges)},
    {"components", MEMBER(components)},
    {"open edges", MEMBER(open_edges)},
    {"non-manifold edges", MEMBER(nonmanifold_edges)},
    {"misoriented edges", MEMBER(misoriented_edges)},
    {"folds", MEMBER(folds)},
    {"degenerate faces", MEMBER(degenerate_faces)},
    {"duplicate faces", MEMBER(duplicate_faces)},
    {"crossing faces", MEMBER(crossing_faces)},
};

enum { COUNTS = sizeof counts / sizeof *counts };

static uint64_t count_of(const whittle_mesh_figures *figures, size_t which)
{
    return *(const uint64_t *)((const char *)figures + counts[which].offset);
}

json_t *json_figure(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *figures_json(const whittle_mesh_figures *figures)
{
    json_t *object = json_object();
    for (size_t i = 0; i < COUNTS; i++)
        json_object_set_new(object, counts[i].key, json_integer((json_int_t)count_of(figures, i)));
    const double *lower = figures->lower, *upper = figures->upper;
    json_object_update_new(object, json_pack("{sI so so s[fff] s[fff] so}", "euler",
                                             (json_int_t)figures->euler, "area", json_figure(figures->area),
                                             "volume", json_figure(figures->volume), "lower", lower[0],
                                             lower[1], lower[2], "upper", upper[0], upper[1], upper[2],
                                             "diagonal", json_figure(figures->diagonal)));
    return object;
}

void figures_print(const whittle_mesh_figures *meshes, int count)
{
    for (size_t row = 0; row < COUNTS; row++) {
        printf("%-*s", FIGURE_NAME_WIDTH, counts[row].name);
        for (int i = 0; i < count; i++)
            printf("%*s", FIGURE_WIDTH, show_count(count_of(&meshes[i], row)).text);
        putchar('\n');
    }
    printf("%-*s", FIGURE_NAME_WIDTH, "Euler number");
    for (int i = 0; i < count; i++)
        printf("%*" PRId64, FIGURE_WIDTH, meshes[i].euler);
    printf("\n%-*s", FIGURE_NAME_WIDTH, "area");
    for (int i = 0; i < count; i++)
        printf("%*.7g", FIGURE_WIDTH, meshes[i].area);
    printf("\n%-*s", FIGURE_NAME_WIDTH, "volume");
    bool open = false;
    for (int i = 0; i < count; i++) {
        printf("%*.7g", FIGURE_WIDTH, meshes[i].volume);
        open = open || meshes[i].open_edges;
    }
    puts(open ? "  (not closed)" : "");
}
