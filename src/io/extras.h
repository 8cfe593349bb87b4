/* What a mesh file holds beside geometry, and an output passes on. It is the same on every rank. */
#pragma once
#include <jansson.h>

/* Starts as all zeroes. */
typedef struct extras {
    json_t *comments;  /* an array of header lines, which often hold the coordinate system; or NULL */
    json_t *materials; /* glTF's materials, textures, samplers and images, in one object; or NULL */
    double offset[3];  /* what recentring subtracted from every position */
} extras;

void extras_close(extras *extras);
