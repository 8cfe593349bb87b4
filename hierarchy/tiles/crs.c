#include "hierarchy/tiles/crs.h"
#include "hierarchy/tiles/earth.h"
#include <dlfcn.h>
#include <proj.h>
#include <proj_experimental.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* PROJ draws in libcurl, SQLite and forty more libraries, so it is loaded only when a job needs it. */
// clang-format off
#define PROJ_FUNCTIONS(F)                                                                                    \
    F(context_create) F(context_destroy) F(context_set_enable_network) F(context_get_database_path)          \
    F(log_level) F(create) F(destroy) F(get_type) F(get_area_of_use) F(normalize_for_visualization)          \
    F(crs_get_coordinate_system) F(cs_get_axis_count) F(cs_get_axis_info) F(crs_promote_to_3D)               \
    F(create_operation_factory_context) F(operation_factory_context_destroy)                                 \
    F(operation_factory_context_set_spatial_criterion)                                                       \
    F(operation_factory_context_set_grid_availability_use)                                                   \
    F(operation_factory_context_set_allow_ballpark_transformations) F(create_operations) F(list_get_count)   \
    F(list_get) F(list_destroy) F(get_suggested_operation) F(coordoperation_get_accuracy) F(get_name)        \
    F(as_proj_string) F(trans_generic)
// clang-format on

#define DECLARE(name) __typeof__(proj_##name) *(name);
#define FIND(name) &&(*(void **)&proj->name = dlsym(library, "proj_" #name))

enum { MOST_OBJECTS = 12 };

struct crs_transformer {
    PROJ_FUNCTIONS(DECLARE)
    PJ_CONTEXT *context;
    PJ *objects[MOST_OBJECTS]; /* that it owns; the last is the transformation */
    int object_count;
    double height_unit;
};

static PJ *own(crs_transformer *proj, PJ *object)
{
    return object ? proj->objects[proj->object_count++] = object : NULL;
}

static crs_transformer *start_proj(error_info *error)
{
    crs_transformer *proj = calloc(1, sizeof *proj);
    void *library = dlopen(WHITTLE_PROJ_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!(proj && library PROJ_FUNCTIONS(FIND) && (proj->context = proj->context_create()))) {
        const char *cause = dlerror();
        fail(error, cause ? WHITTLE_IO_FAILED : WHITTLE_NO_MEMORY, "--crs needs the library PROJ: %s",
             cause ? cause : "out of memory");
        free(proj);
        return NULL;
    }
    proj->log_level(proj->context, PJ_LOG_NONE);
    proj->context_set_enable_network(proj->context, false);
    return proj;
}

void crs_close(crs_transformer *proj)
{
    while (proj && proj->object_count)
        proj->destroy(proj->objects[--proj->object_count]);
    if (proj)
        proj->context_destroy(proj->context);
    free(proj);
}

crs_transformer *crs_open(const crs_operation *operation, error_info *error)
{
    crs_transformer *proj = start_proj(error);
    if (proj && own(proj, proj->create(proj->context, operation->pipeline))) {
        proj->height_unit = operation->height_unit;
        return proj;
    }
    fail(error, WHITTLE_IO_FAILED, "PROJ cannot set up \"%s\"; every host needs its grids", operation->name);
    crs_close(proj);
    return NULL;
}

bool crs_transform(const crs_transformer *proj, vertex *vertices, size_t count)
{
    for (size_t v = 0; v < count; v++)
        vertices[v].position[2] *= proj->height_unit;
    double *first = vertices->position;
    const size_t stride = sizeof *vertices;
    proj->trans_generic(proj->objects[proj->object_count - 1], PJ_FWD, first, stride, count, first + 1,
                        stride, count, first + 2, stride, count, NULL, 0, 0);
    bool is_finite = true;
    for (const vertex *at = vertices; at < vertices + count; at++)
        is_finite &= isfinite(at->position[0] + at->position[1] + at->position[2]);
    return is_finite;
}

/* PROJ takes far more, such as definitions that name files. */
static bool is_epsg_code(const char *code)
{
    static const char digits[] = "0123456789";
    if (strncasecmp(code, "EPSG:", strlen("EPSG:")) != 0 || strlen(code) > 32)
        return false;
    const char *first = code + strlen("EPSG:"), *end = first + strspn(first, digits);
    return end > first && (!*end || (*end == '+' && end[1] && !end[1 + strspn(end + 1, digits)]));
}

static PJ *find_system(crs_transformer *proj, const char *code, error_info *error)
{
    char spelt[40];
    snprintf(spelt, sizeof spelt, "EPSG:%s", code + strlen("EPSG:"));
    PJ *system = own(proj, proj->create(proj->context, spelt));
    const PJ_TYPE type = system ? proj->get_type(system) : PJ_TYPE_UNKNOWN;
    if (type == PJ_TYPE_PROJECTED_CRS || type == PJ_TYPE_COMPOUND_CRS || type == PJ_TYPE_GEOCENTRIC_CRS ||
        type == PJ_TYPE_GEOGRAPHIC_2D_CRS || type == PJ_TYPE_GEOGRAPHIC_3D_CRS)
        return system;
    if (!proj->context_get_database_path(proj->context))
        fail(error, WHITTLE_IO_FAILED, "--crs %s: PROJ cannot open its database, proj.db; set PROJ_DATA",
             code);
    fail(error, WHITTLE_BAD_OPTIONS, "--crs %s: %s", code,
         system ? "it does not say where on the Earth a point is" : "PROJ knows no such coordinate system");
    return NULL;
}

/* A system without heights gets them above its ellipsoid. A mesh in feet has its heights in feet too. */
static PJ *with_heights(crs_transformer *proj, PJ *system, double *height_unit)
{
    const PJ_TYPE type = proj->get_type(system);
    *height_unit = 1;
    if (type != PJ_TYPE_PROJECTED_CRS && type != PJ_TYPE_GEOGRAPHIC_2D_CRS)
        return system;
    const PJ *axes = own(proj, proj->crs_get_coordinate_system(proj->context, system));
    if (type == PJ_TYPE_PROJECTED_CRS && proj->cs_get_axis_count(proj->context, axes) == 2)
        proj->cs_get_axis_info(proj->context, axes, 0, NULL, NULL, NULL, height_unit, NULL, NULL, NULL);
    return own(proj, proj->crs_promote_to_3D(proj->context, NULL, system));
}

/* Those that need a missing grid are left out, as are guesses, which can be off by hundreds of metres. */
static PJ *best_operation(crs_transformer *proj, const PJ *source, const double center[3])
{
    PJ_CONTEXT *context = proj->context;
    const PJ *target = own(proj, proj->create(context, "EPSG:4978"));
    PJ_OPERATION_FACTORY_CONTEXT *factory = proj->create_operation_factory_context(context, NULL);
    proj->operation_factory_context_set_spatial_criterion(context, factory,
                                                          PROJ_SPATIAL_CRITERION_PARTIAL_INTERSECTION);
    proj->operation_factory_context_set_grid_availability_use(
        context, factory, PROJ_GRID_AVAILABILITY_DISCARD_OPERATION_IF_MISSING_GRID);
    proj->operation_factory_context_set_allow_ballpark_transformations(context, factory, false);
    PJ_OBJ_LIST *found = proj->create_operations(context, source, target, factory);
    const int count = found ? proj->list_get_count(found) : 0;
    const int best =
        count > 1 && center
            ? proj->get_suggested_operation(context, found, PJ_FWD,
                                            (PJ_COORD){.v = {center[0], center[1], center[2], HUGE_VAL}})
            : 0;
    PJ *operation = count ? own(proj, proj->list_get(context, found, best > 0 ? best : 0)) : NULL;
    proj->list_destroy(found);
    proj->operation_factory_context_destroy(factory);
    return operation;
}

/* Surveys often reach a little way into the next zone. */
static bool is_outside_area(const crs_transformer *proj, const PJ *system, const double center[3])
{
    static const double MARGIN_DEGREES = 3, UNKNOWN = -1000;
    vertex point = {.position = {center[0], center[1], center[2]}};
    double west, south, east, north, place[3];
    if (!proj->get_area_of_use(proj->context, system, &west, &south, &east, &north, NULL) ||
        west == UNKNOWN || !crs_transform(proj, &point, 1))
        return false;
    earth_place_of(point.position, place);
    const double width = east - west + (east < west ? 360 : 0);
    return place[0] < south - MARGIN_DEGREES || place[0] > north + MARGIN_DEGREES ||
           fmod(place[1] - west + MARGIN_DEGREES + 720, 360) > width + 2 * MARGIN_DEGREES;
}

static void describe_best(crs_transformer *proj, PJ *system, const double center[3], crs_operation *operation)
{
    const PJ *whole = with_heights(proj, system, &operation->height_unit);
    const PJ *source = whole ? own(proj, proj->normalize_for_visualization(proj->context, whole)) : NULL;
    const PJ *best = source ? best_operation(proj, source, center) : NULL;
    const char *pipeline = best ? proj->as_proj_string(proj->context, best, PJ_PROJ_5, NULL) : NULL;
    if (!pipeline || strlen(pipeline) >= sizeof operation->pipeline)
        return;
    memcpy(operation->pipeline, pipeline, strlen(pipeline) + 1);
    snprintf(operation->name, sizeof operation->name, "%s", proj->get_name(best));
    operation->accuracy = proj->coordoperation_get_accuracy(proj->context, best);
    proj->height_unit = operation->height_unit;
    operation->is_outside_area = center && is_outside_area(proj, system, center);
}

bool crs_choose(crs_operation *operation, const char *code, const double center[3], error_info *error)
{
    *operation = (crs_operation){0};
    if (!is_epsg_code(code)) {
        fail(error, WHITTLE_BAD_OPTIONS,
             "--crs %.100s: write EPSG:N, or EPSG:N+M with a system for the heights", code);
        return false;
    }
    crs_transformer *proj = start_proj(error);
    PJ *system = proj ? find_system(proj, code, error) : NULL;
    if (system)
        describe_best(proj, system, center, operation);
    if (!operation->pipeline[0])
        fail(error, WHITTLE_BAD_OPTIONS,
             "--crs %s: PROJ has no transformation to WGS 84, or lacks a grid that it needs, such as a "
             "geoid's; `projinfo -s %s -t EPSG:4979` names those, and whittle downloads none",
             code, code);
    crs_close(proj);
    return error->status == WHITTLE_OK;
}
