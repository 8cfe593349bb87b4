/* How far two meshes' colours differ, between samples of each and their nearest places on the other. */
#pragma once
#include "compare/base_colors.h"
#include "compare/survey.h"

/* Collective. The peak signal-to-noise ratio of sRGB, in dB, with both ways counting for half. NaN unless
 * both meshes have colours and all their images. */
double color_psnr(const survey *meshes[2], base_colors *colors[2]);
