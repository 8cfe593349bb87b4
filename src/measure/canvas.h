/* A colour picture, with lettering and the colours that stand for error. */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct rgb {
    float channels[3]; /* sRGB, from 0 to 1 */
} rgb;

typedef struct canvas {
    uint32_t width, height;
    uint8_t *bytes; /* three for each pixel, in rows from the top */
} canvas;

/* From pale blue at 0 through yellow to dark red at 1 and above. */
rgb heat_color(float heat);

/* Covers a pixel by `opacity`, from 0 to 1. Pixels outside the canvas are ignored. */
void canvas_paint(canvas *canvas, int x, int y, rgb color, float opacity);

/* Centres `text` on x, with its top at y. It knows small letters, B, digits and , . - + %; the rest are
 * blank.
 */
void canvas_write(canvas *canvas, const char *text, float x, float y, float height, rgb color);
