#include "hierarchy/tiles/earth.h"
#include <math.h>

#define FLATTENING (1 / 298.257223563)
static const double EQUATOR_RADIUS = 6378137, ECCENTRICITY_SQUARED = FLATTENING * (2 - FLATTENING);
static const double DEGREE = M_PI / 180;

/* Along the normal, from the surface to the axis. */
static double normal_radius(double sine)
{
    return EQUATOR_RADIUS / sqrt(1 - ECCENTRICITY_SQUARED * sine * sine);
}

affine earth_frame_at(const double place[3])
{
    const double sine = sin(place[0] * DEGREE), cosine = cos(place[0] * DEGREE);
    const double x = cos(place[1] * DEGREE), y = sin(place[1] * DEGREE);
    const double radius = normal_radius(sine), across = (radius + place[2]) * cosine;
    return (affine){{{-y, -sine * x, cosine * x, across * x},
                     {x, -sine * y, cosine * y, across * y},
                     {0, cosine, sine, (radius * (1 - ECCENTRICITY_SQUARED) + place[2]) * sine}}};
}

/* Near the surface, each step gains more than two digits. */
void earth_place_of(const double point[3], double place[3])
{
    enum { STEPS = 8 };
    const double across = hypot(point[0], point[1]);
    double latitude = 0;
    for (int step = 0; step < STEPS; step++)
        latitude =
            atan2(point[2] + ECCENTRICITY_SQUARED * normal_radius(sin(latitude)) * sin(latitude), across);
    place[0] = latitude / DEGREE;
    place[1] = atan2(point[1], point[0]) / DEGREE;
    place[2] = across * cos(latitude) + point[2] * sin(latitude) -
               EQUATOR_RADIUS * EQUATOR_RADIUS / normal_radius(sin(latitude));
}
