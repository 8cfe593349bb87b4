#include "measure/canvas.h"
#include <math.h>

/* Letters are strokes of a round pen. A point is two digits, x and then y downward, on a grid where tall
 * letters run from 0 to 7, short ones from 2 to 7, and tails to 9. A blank lifts the pen. */
enum { GRID_HEIGHT = 7, LETTER_GAP = 2, SPACE_WIDTH = 2 };

static const char *const strokes[128] = {
    ['a'] = "12324347 44140506173746",
    ['b'] = "0007 0312324346371706",
    ['c'] = "4332120306173746",
    ['d'] = "4047 4332120306173746",
    ['e'] = "04444332120306173746",
    ['f'] = "30201117 0232",
    ['g'] = "42483919 4332120306173746",
    ['h'] = "0007 0312324347",
    ['i'] = "0207 0000",
    ['j'] = "22281909 2020",
    ['k'] = "0007 3205 1447",
    ['l'] = "000617",
    ['m'] = "0207 0312223337 3342526367",
    ['n'] = "0207 0312324347",
    ['o'] = "123243463717060312",
    ['p'] = "0209 0312324346371706",
    ['q'] = "4249 4332120306173746",
    ['r'] = "0207 04132232",
    ['s'] = "43321203143546371706",
    ['t'] = "10162737 0232",
    ['u'] = "0206173746 4247",
    ['v'] = "022742",
    ['w'] = "0217335762",
    ['x'] = "0247 4207",
    ['y'] = "0227 42271909",
    ['z'] = "02420747",
    ['B'] = "0700304142330333444637 3707",
    ['0'] = "103041463717060110",
    ['1'] = "012027",
    ['2'] = "0110304142060747",
    ['3'] = "011030414233 23334446371706",
    ['4'] = "37300545",
    ['5'] = "400003334446371706",
    ['6'] = "30100106173746443303",
    ['7'] = "004017",
    ['8'] = "13020110304142331304061737464433",
    ['9'] = "17374641301001031444",
    [','] = "1708",
    ['.'] = "0707",
    ['-'] = "0434",
    ['+'] = "0444 2226",
    ['%'] = "5007 0010110100 4656574746",
};

rgb heat_color(float heat)
{
    static const rgb stops[] = {{{0.78f, 0.87f, 0.98f}},
                                {{0.45f, 0.80f, 0.78f}},
                                {{1, 0.90f, 0.30f}},
                                {{0.98f, 0.50f, 0.13f}},
                                {{0.72f, 0.05f, 0.16f}}};
    const int last = sizeof stops / sizeof *stops - 1;
    const float along = fminf(fmaxf(heat, 0), 1) * (float)last;
    const int stop = (int)along < last ? (int)along : last - 1;
    rgb color = stops[stop];
    for (int i = 0; i < 3; i++)
        color.channels[i] += (along - (float)stop) * (stops[stop + 1].channels[i] - color.channels[i]);
    return color;
}

void canvas_paint(canvas *canvas, int x, int y, rgb color, float opacity)
{
    if ((uint32_t)x >= canvas->width || (uint32_t)y >= canvas->height)
        return;
    uint8_t *pixel = &canvas->bytes[3 * ((size_t)y * canvas->width + (size_t)x)];
    for (int i = 0; i < 3; i++)
        pixel[i] =
            (uint8_t)lrintf((float)pixel[i] + opacity * (UINT8_MAX * color.channels[i] - (float)pixel[i]));
}

static const char *strokes_of(char letter)
{
    const char *path = strokes[(unsigned char)letter % 128];
    return path ? path : "";
}

static const char *next_point(const char *point)
{
    return point + (point[2] == ' ' ? 3 : 2);
}

static int width_of(const char *path)
{
    int width = *path ? 0 : SPACE_WIDTH;
    for (; *path; path = next_point(path))
        width = *path - '0' > width ? *path - '0' : width;
    return width;
}

static float distance_to_strokes(const char *path, float x, float y)
{
    float least = INFINITY;
    for (; *path; path = next_point(path)) {
        if (path[2] <= ' ')
            continue;
        const float dx = (float)(path[2] - path[0]), dy = (float)(path[3] - path[1]);
        const float px = x - (float)(path[0] - '0'), py = y - (float)(path[1] - '0');
        const float along = fminf(fmaxf((px * dx + py * dy) / (dx * dx + dy * dy), 0), 1);
        least = fminf(least, (px - along * dx) * (px - along * dx) + (py - along * dy) * (py - along * dy));
    }
    return sqrtf(least);
}

void canvas_write(canvas *canvas, const char *text, float x, float y, float height, rgb color)
{
    const float unit = height / GRID_HEIGHT, pen = 0.42f * unit;
    int length = -LETTER_GAP;
    for (const char *letter = text; *letter; letter++)
        length += width_of(strokes_of(*letter)) + LETTER_GAP;
    x -= unit * (float)length / 2;
    for (; *text; text++) {
        const char *path = strokes_of(*text);
        const float width = unit * (float)width_of(path);
        for (int row = (int)(y - unit); row < (int)(y + height + 3 * unit); row++) {
            for (int column = (int)(x - unit); column <= (int)(x + width + unit); column++) {
                const float away = unit * distance_to_strokes(path, ((float)column + 0.5f - x) / unit,
                                                              ((float)row + 0.5f - y) / unit);
                canvas_paint(canvas, column, row, color, fminf(fmaxf(pen + 0.5f - away, 0), 1));
            }
        }
        x += width + unit * LETTER_GAP;
    }
}
