#include "bridge.h"
#include <stdlib.h>
#include <string.h>

double bridge_numbers[BRIDGE_NUMBERS];
whittle_frustum bridge_frustum;
double bridge_eye[3];

double *EXPORT(numbers_address)(void)
{
    return bridge_numbers;
}

void *EXPORT(allocate)(size_t size)
{
    return malloc(size);
}

void EXPORT(release)(void *bytes)
{
    free(bytes);
}

/* Takes the view-projection matrix for positions relative to the eye, and then the eye. */
void EXPORT(set_view)(void)
{
    float matrix[16];
    for (int i = 0; i < 16; i++)
        matrix[i] = (float)bridge_numbers[i];
    memcpy(bridge_eye, bridge_numbers + 16, sizeof bridge_eye);
    bridge_frustum = whittle_frustum_from_matrix(matrix, bridge_eye, WHITTLE_DEPTH_ZERO_TO_ONE);
}
