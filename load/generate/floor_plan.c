/* The plan is a grid of cells, each solid up to some level. Panels separate the solid from the air. No two
 * cells of a level touch at a corner alone, so the surface is manifold. */
#include "load/generate/floor_plan.h"
#include "load/generate/rng.h"
#include <math.h>
#include <string.h>

/* A room is three cells wide, and the wall after it is the fourth. */
enum { PERIOD = 4, MOST_CELLS = 3 * PERIOD - 1 };
enum { FLOOR, FURNITURE, WALL };

/* In metres. */
static const double LEAST_CELL = 0.9, MOST_CELL = 1.8, WALL_THICKNESS = 0.16;
static const double FURNITURE_HEIGHT = 0.8, WALL_HEIGHT = 2.6, LEAST_BARE_ROOM = 3.6;

typedef struct cell_grid {
    int counts[3];
    int32_t lines[3][MOST_CELLS + 1];
    int levels[MOST_CELLS][MOST_CELLS];
} cell_grid;

static void add_cell(cell_grid *grid, int axis, double metres, double square)
{
    int32_t *line = &grid->lines[axis][grid->counts[axis]++];
    line[1] = line[0] + (int32_t)fmax(1, round(metres / square));
}

/* Either a block in the middle, or cupboards in some corners: together they would touch at a corner. */
static void furnish_room(cell_grid *grid, int x, int y, rng *rng)
{
    const bool middle = rng_integer(rng, 0, 1);
    grid->levels[x + 1][y + 1] = middle ? FURNITURE : FLOOR;
    for (int corner = 0; corner < 4 && !middle; corner++)
        grid->levels[x + corner % 2 * 2][y + corner / 2 * 2] = rng_integer(rng, FLOOR, FURNITURE);
}

static void lay_out_house(cell_grid *grid, double square, rng *rng)
{
    for (int axis = 0; axis < 2; axis++)
        for (int cell = 0; cell < MOST_CELLS - axis * PERIOD; cell++)
            add_cell(grid, axis, cell % PERIOD == 3 ? WALL_THICKNESS : rng_real(rng, LEAST_CELL, MOST_CELL),
                     square);
    add_cell(grid, 2, FURNITURE_HEIGHT, square);
    add_cell(grid, 2, WALL_HEIGHT - FURNITURE_HEIGHT, square);
    for (int x = 0; x < grid->counts[0]; x++)
        for (int y = 0; y < grid->counts[1]; y++) {
            const bool wall = x % PERIOD == 3 || y % PERIOD == 3;
            const bool doorway = x % PERIOD == 1 || (y % PERIOD == 1 && (y == 1 || rng_integer(rng, 0, 1)));
            grid->levels[x][y] = wall && !doorway ? WALL : FLOOR;
        }
    for (int x = 0; x < grid->counts[0]; x += PERIOD)
        for (int y = 0; y < grid->counts[1]; y += PERIOD)
            furnish_room(grid, x, y, rng);
}

static bool is_outside(const cell_grid *grid, const int cell[3])
{
    return cell[0] < 0 || cell[0] >= grid->counts[0] || cell[1] < 0 || cell[1] >= grid->counts[1] ||
           cell[2] < 0;
}

static bool is_solid(const cell_grid *grid, const int cell[3])
{
    return is_outside(grid, cell) || cell[2] < grid->levels[cell[0]][cell[1]];
}

static int32_t extent(const panel *panel, int axis)
{
    return panel->high[axis] - panel->low[axis];
}

static int32_t divide_up(int32_t length, int32_t step)
{
    return (length + step - 1) / step;
}

static void cut_into_tiles(floor_plan *plan, panel *panel)
{
    const int32_t width = extent(panel, panel->u), height = extent(panel, panel->v);
    panel->step[0] = divide_up(width, divide_up(width, TILE_SIDE));
    panel->step[1] = divide_up(height, divide_up(height, TILE_SIDE));
    panel->first_tile = plan->tile_count;
    panel->columns = (uint64_t)divide_up(width, panel->step[0]);
    plan->tile_count += panel->columns * (uint64_t)divide_up(height, panel->step[1]);
    plan->square_count += (uint64_t)width * (uint64_t)height;
}

/* Adds a panel where the cell of air has a solid one behind it. */
static void add_panel(floor_plan *plan, const cell_grid *grid, const int air[3], int normal, int facing)
{
    int behind[3] = {air[0], air[1], air[2]};
    behind[normal] -= facing;
    if (!is_solid(grid, behind))
        return;
    panel *added = &plan->panels[plan->panel_count++];
    const double clear = (grid->counts[0] > 1 ? LEAST_CELL : LEAST_BARE_ROOM) / 2 / plan->square;
    *added = (panel){.u = (normal + (facing > 0 ? 1 : 2)) % 3,
                     .v = (normal + (facing > 0 ? 2 : 1)) % 3,
                     .normal = normal,
                     .facing = facing,
                     .in_front = clear,
                     .behind = clear};
    if (!is_outside(grid, behind))
        added->behind = (grid->lines[normal][behind[normal] + 1] - grid->lines[normal][behind[normal]]) / 2.0;
    for (int axis = 0; axis < 3; axis++) {
        added->low[axis] = grid->lines[axis][air[axis] + (axis == normal && facing < 0)];
        added->high[axis] = axis == normal ? added->low[axis] : grid->lines[axis][air[axis] + 1];
    }
    cut_into_tiles(plan, added);
}

void floor_plan_make(floor_plan *plan, uint64_t seed, bool house, double square)
{
    cell_grid grid = {0};
    rng rng = rng_of(seed, UINT64_MAX);
    if (house)
        lay_out_house(&grid, square, &rng);
    for (int axis = 0; axis < 3 && !house; axis++)
        add_cell(&grid, axis, axis == 2 ? WALL_HEIGHT : LEAST_BARE_ROOM * rng_real(&rng, 1, 1.5), square);
    *plan = (floor_plan){.square = square};
    for (int axis = 0; axis < 3; axis++)
        plan->size[axis] = grid.lines[axis][grid.counts[axis]];
    for (int x = 0; x < grid.counts[0]; x++)
        for (int y = 0; y < grid.counts[1]; y++)
            for (int z = grid.levels[x][y]; z < grid.counts[2]; z++)
                for (int side = 0; side < 5; side++) /* the sixth would be a ceiling */
                    add_panel(plan, &grid, (int[]){x, y, z}, side / 2, side % 2 ? -1 : 1);
}

static panel_tile tile_of(const panel *panel, int32_t column, int32_t row)
{
    panel_tile tile = {
        panel, panel->first_tile + (uint64_t)row * panel->columns + (uint64_t)column, {0}, 0, 0};
    memcpy(tile.origin, panel->low, sizeof tile.origin);
    tile.origin[panel->u] += column * panel->step[0];
    tile.origin[panel->v] += row * panel->step[1];
    const int32_t width = panel->high[panel->u] - tile.origin[panel->u];
    const int32_t height = panel->high[panel->v] - tile.origin[panel->v];
    tile.width = width < panel->step[0] ? width : panel->step[0];
    tile.height = height < panel->step[1] ? height : panel->step[1];
    return tile;
}

panel_tile floor_plan_tile(const floor_plan *plan, uint64_t index)
{
    const panel *panel = &plan->panels[plan->panel_count - 1];
    while (panel->first_tile > index)
        panel--;
    index -= panel->first_tile;
    return tile_of(panel, (int32_t)(index % panel->columns), (int32_t)(index / panel->columns));
}

/* The box is in half squares. */
static bool touches(const panel *panel, const int32_t low[3], const int32_t high[3])
{
    for (int axis = 0; axis < 3; axis++)
        if (low[axis] > 2 * panel->high[axis] || high[axis] < 2 * panel->low[axis])
            return false;
    return true;
}

void floor_plan_nearby(const floor_plan *plan, const panel_tile *tile, nearby_panels *nearby)
{
    int32_t low[3], high[3];
    for (int axis = 0; axis < 3; axis++)
        low[axis] = high[axis] = 2 * tile->origin[axis];
    high[tile->panel->u] += 2 * tile->width;
    high[tile->panel->v] += 2 * tile->height;
    nearby->count = 0;
    for (const panel *at = plan->panels; at <= tile->panel; at++)
        if (touches(at, low, high))
            nearby->panels[nearby->count++] = at;
}

border_slot floor_plan_owner(const nearby_panels *nearby, uint64_t key)
{
    const int32_t halves[3] = {key & 0xfffff, key >> 20 & 0xfffff, key >> 40 & 0xfffff};
    int first = 0;
    while (first + 1 < nearby->count && !touches(nearby->panels[first], halves, halves))
        first++;
    const panel *panel = nearby->panels[first];
    /* Division rounds toward zero, so the panel's own edge falls to its first tile. */
    const panel_tile tile =
        tile_of(panel, (halves[panel->u] - 2 * panel->low[panel->u] - 1) / (2 * panel->step[0]),
                (halves[panel->v] - 2 * panel->low[panel->v] - 1) / (2 * panel->step[1]));
    const int32_t u = halves[panel->u] - 2 * tile.origin[panel->u],
                  v = halves[panel->v] - 2 * tile.origin[panel->v];
    const bool along_u = v == 0 || v == 2 * tile.height;
    return (border_slot){tile.index,
                         (uint32_t)(along_u ? (v > 0) * BORDER_SIDE + u : (2 + (u > 0)) * BORDER_SIDE + v)};
}
