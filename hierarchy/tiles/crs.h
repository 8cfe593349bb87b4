/* From a survey's coordinate reference system to Earth-centred points, through PROJ. Nothing here
 * communicates, or uses the network. */
#pragma once
#include "mesh/mesh.h"
#include <whittle/tiles.h>

/* One transformation serves all points: PROJ would otherwise choose for each, and tear a survey that crosses
 * from one's area into another's. It has no pointers. */
typedef struct crs_operation {
    char pipeline[4096];
    char name[WHITTLE_OPERATION_NAME_SIZE];
    double accuracy;      /* in metres; -1 if it is unknown */
    double height_unit;   /* in metres, where the system has no heights of its own; else 1 */
    bool is_outside_area; /* for which the system is meant */
} crs_operation;

/* The best for a survey around `center`, which has the easting or longitude first. If that is NULL, only the
 * system is checked. False on failure. */
bool crs_choose(crs_operation *operation, const char *code, const double center[3], error_info *error);

/* For one thread. NULL on failure, which crs_close accepts. */
typedef struct crs_transformer crs_transformer;
crs_transformer *crs_open(const crs_operation *operation, error_info *error);
void crs_close(crs_transformer *proj);

/* In place. False if a position is none that the system has. */
bool crs_transform(const crs_transformer *proj, vertex *vertices, size_t count);
