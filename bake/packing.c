/* First fit, largest chart first, on a bitmap of blocks; small charts so fill the holes between large ones. A
 * chart is a list of runs of blocks, and each run is tested at all places of a row at once. The pages are
 * stacked into one strip, and the scale is corrected by how much of that a try has used. */
#include "bake/packing.h"
#include "bake/cover.h"
#include "mesh/pages.h"
#include "mesh/sort.h"
#include <endian.h>
#include <string.h>

enum { MOST_BLOCK = 8, MOST_TRIES = 40, LEVELS = 3, PLACES_AT_ONCE = 56, SIZE_CLASSES = 26 };
/* The share of the pages that gutters may take with blocks of 2, 4 and 8. On a house of 7,700 charts, blocks
 * of 4 took 0.5 and cost 0.8 dB beside blocks of 2. */
static const double GUTTER_SHARES[] = {0.75, 0.4, 0.1};
static const double FILLED = 0.9; /* a first guess at the share of the blocks that are taken */

typedef struct run {
    uint16_t row, begin, length;
} run;

/* The blocks of a chart, turned one way. */
typedef struct stencil {
    placement place; /* with its corner at 0, in blocks */
    int width, height;
    run *runs;
    size_t run_count;
} stencil;

typedef struct packer {
    const chart_set *charts;
    const keyed *order; /* of the charts */
    arena *arena;
    int width, page_rows, row_count; /* the strip, in blocks, has spare rows past the last page */
    /* For each level and row, a bit for each block from which 1, 4 or 16 are free. Rows end in spare bytes.
     */
    uint8_t *free_bits[LEVELS];
    size_t row_size;
    uint32_t turns;                             /* that are tried */
    int first_rows[SIZE_CLASSES][SIZE_CLASSES]; /* below which no more charts of a size are tried */
    __typeof__(cover_cells_portable) *cover_cells;
} packer;

static inline int level_length(int level)
{
    return 1 << 2 * level;
}

/* At least PLACES_AT_ONCE bits. */
static inline uint64_t bits_from(const uint8_t *row, int column)
{
    uint64_t bits;
    memcpy(&bits, row + (unsigned)column / 8, sizeof bits);
    return le64toh(bits) >> (unsigned)column % 8;
}

/* Keeps those of `places`, which start at `column`, from which the run is free. */
static inline uint64_t keep_free(const packer *packer, run run, int row, int column, uint64_t places)
{
    const int level = (run.length >= level_length(1)) + (run.length >= level_length(2)),
              step = level_length(level);
    const uint8_t *bits = packer->free_bits[level] + (size_t)(row + run.row) * packer->row_size;
    const int last = column + run.begin + run.length - step;
    places &= bits_from(bits, last);
    for (int at = column + run.begin; at < last && places; at += step)
        places &= bits_from(bits, at);
    return places;
}

/* The first column at which the stencil fits with its bottom at `row`, or -1. */
static int first_fit(const packer *packer, const stencil *stencil, int row)
{
    const int count = packer->width - stencil->width + 1;
    for (int column = 0; column < count; column += PLACES_AT_ONCE) {
        uint64_t places =
            ((uint64_t)1 << (count - column < PLACES_AT_ONCE ? count - column : PLACES_AT_ONCE)) - 1;
        for (size_t i = 0; places && i < stencil->run_count; i++)
            places = keep_free(packer, stencil->runs[i], row, column, places);
        if (places)
            return column + __builtin_ctzll(places);
    }
    return -1;
}

static void clear_bits(uint8_t *row, int begin, int end)
{
    for (begin = begin > 0 ? begin : 0; begin < end; begin += 64 - begin % 64) {
        const uint64_t run = UINT64_MAX >> (end - begin < 64 ? 64 - (end - begin) : 0) << begin % 64;
        uint64_t bits;
        memcpy(&bits, row + (size_t)begin / 64 * sizeof bits, sizeof bits);
        bits &= ~htole64(run);
        memcpy(row + (size_t)begin / 64 * sizeof bits, &bits, sizeof bits);
    }
}

static void occupy(packer *packer, const stencil *stencil, int column, int row)
{
    for (const run *at = stencil->runs; at < stencil->runs + stencil->run_count; at++)
        for (int level = 0; level < LEVELS; level++)
            clear_bits(packer->free_bits[level] + (size_t)(row + at->row) * packer->row_size,
                       column + at->begin - level_length(level) + 1, column + at->begin + at->length);
}

/* A bit for each block whose middle is less than a block from the chart. */
static uint64_t *cover_blocks(const packer *packer, const chart *chart, const stencil *upright)
{
    uint64_t *covered =
        ARENA_ZEROED(packer->arena, uint64_t, (size_t)upright->width * (size_t)upright->height / 64 + 1);
    if (covered)
        packer->cover_cells(packer->charts->triangles + chart->first_face, chart->face_count,
                            upright->place.scale, upright->place.offset, upright->width, upright->height,
                            covered);
    return covered;
}

/* The bit of block (x, y) is `steps[0] * x + steps[1] * y` past `corner`. */
static void find_runs(stencil *stencil, const uint64_t *covered, ptrdiff_t corner, const ptrdiff_t steps[2])
{
    const ptrdiff_t across = steps[0], down = steps[1];
    run *next = stencil->runs;
    for (int y = 0, width = stencil->width; y < stencil->height; y++) {
        int begin = 0;
        for (int x = 0; x < width; x++) { /* without branches, which the outline would defeat */
            const size_t bit = (size_t)(corner + across * x + down * y);
            const int is_free = !(covered[bit / 64] >> bit % 64 & 1);
            *next = (run){(uint16_t)y, (uint16_t)begin, (uint16_t)(x - begin)};
            next += is_free & (x > begin);
            begin += (x + 1 - begin) & -is_free;
        }
        *next = (run){(uint16_t)y, (uint16_t)begin, (uint16_t)(width - begin)};
        next += width > begin;
    }
    stencil->run_count = (size_t)(next - stencil->runs);
}

/* Puts first the runs that rule out most places: the longest, and then some that lie far apart. */
static void spread_runs(run *runs, size_t count)
{
    size_t picks[4] = {0, count - 1, count / 2, count / 4};
    for (size_t i = 1; i < count; i++)
        picks[0] = runs[i].length > runs[picks[0]].length ? i : picks[0];
    for (size_t i = 0; i < 4 && i < count; i++) {
        const size_t pick = picks[i] > i ? picks[i] : i;
        const run displaced = runs[i];
        runs[i] = runs[pick];
        runs[pick] = displaced;
    }
}

static stencil turn_stencil(const stencil *upright, const uint64_t *covered, uint32_t turns, arena *arena)
{
    const ptrdiff_t width = upright->width, height = upright->height;
    const ptrdiff_t corners[4] = {0, (height - 1) * width, height * width - 1, width - 1};
    const ptrdiff_t steps[4][2] = {{1, width}, {-width, 1}, {-1, -width}, {width, -1}};
    const point2 offset = upright->place.offset, far = {(float)width - offset.x, (float)height - offset.y};
    const point2 offsets[4] = {offset, {far.y, offset.x}, far, {offset.y, far.x}};
    stencil turned = {{upright->place.scale, offsets[turns], turns, 0},
                      .width = turns & 1 ? upright->height : upright->width,
                      .height = turns & 1 ? upright->width : upright->height};
    turned.runs = ARENA_NEW(arena, run, (size_t)turned.height * (size_t)(turned.width / 2 + 2));
    if (!turned.runs)
        return turned;
    find_runs(&turned, covered, corners[turns], steps[turns]);
    spread_runs(turned.runs, turned.run_count);
    return turned;
}

/* The chart in the middle of its blocks, at `scale` blocks a unit or as large as a page allows. */
static stencil upright_stencil(const packer *packer, const chart *chart, float scale)
{
    const float longer = fmaxf(chart->size.x, chart->size.y), shorter = fminf(chart->size.x, chart->size.y);
    const float columns = (float)packer->width - 1.01f, rows = (float)packer->page_rows - 1.01f;
    scale = fminf(scale, fminf(fmaxf(columns, rows) / longer, fminf(columns, rows) / shorter));
    const point2 size = {chart->size.x * scale, chart->size.y * scale};
    const int width = (int)size.x + 2, height = (int)size.y + 2;
    return (stencil){{scale, {((float)width - size.x) / 2, ((float)height - size.y) / 2}, 0, 0},
                     .width = width,
                     .height = height};
}

/* Two for each doubling. A side is at least 2. */
static int size_class(int side)
{
    const int doublings = 31 - __builtin_clz((unsigned)side);
    return 2 * doublings + (side >> (doublings - 1) & 1);
}

/* Takes the place where the chart's top is lowest. Gives the row past that, or 0 if there is no room. */
static int place_chart(packer *packer, const chart *chart, float scale, placement *place)
{
    const stencil upright = upright_stencil(packer, chart, scale);
    const uint64_t *covered = cover_blocks(packer, chart, &upright);
    if (!covered)
        return 0;
    stencil best = {0};
    int best_column = 0, best_top = packer->row_count + 1, lowest = packer->row_count;
    const int across = size_class(upright.width), up = size_class(upright.height);
    int *first_row = across > up ? &packer->first_rows[across][up] : &packer->first_rows[up][across];
    for (uint32_t turns = 0; turns < packer->turns; turns++) {
        const stencil turned = turn_stencil(&upright, covered, turns, packer->arena);
        for (int row = *first_row;
             turned.runs && turned.width <= packer->width && row + turned.height < best_top; row++) {
            const int in_page =
                row < packer->page_rows ? row : row % packer->page_rows; /* spares a division */
            const int column =
                in_page + turned.height <= packer->page_rows ? first_fit(packer, &turned, row) : -1;
            if (column >= 0) {
                best = turned;
                best_column = column;
                best_top = row + turned.height;
                lowest = row < lowest ? row : lowest;
            }
        }
    }
    if (!best.runs)
        return 0;
    const int row = best_top - best.height;
    *first_row = lowest;
    occupy(packer, &best, best_column, row);
    *place = best.place;
    place->offset.x += (float)best_column;
    place->offset.y += (float)(row % packer->page_rows);
    place->page = (uint32_t)(row / packer->page_rows);
    return best_top;
}

/* Gives the rows that the charts take; more than the strip has if they do not all fit. */
static int try_scale(packer *packer, float scale, placement *places)
{
    memset(packer->first_rows, 0, sizeof packer->first_rows);
    for (int level = 0; level < LEVELS; level++)
        memset(packer->free_bits[level], 0xff, (size_t)packer->row_count * packer->row_size);
    int used = 0;
    for (uint32_t i = 0; i < packer->charts->count; i++) {
        const size_t chart = packer->order[i].value;
        const arena_mark mark = arena_save(packer->arena);
        const int top = place_chart(packer, &packer->charts->items[chart], scale, &places[chart]);
        arena_restore(packer->arena, mark);
        if (!top)
            return packer->row_count + 1;
        used = top > used ? top : used;
    }
    return used;
}

/* At a scale s, charts take about area s^2 + outline s b + corners b^2 texels, with blocks of b. */
typedef struct demand {
    double area, outline, corners;
} demand;

static demand demand_of(const chart_set *charts)
{
    demand demand = {.corners = 4.0 * charts->count};
    for (const chart *at = charts->items; at < charts->items + charts->count; at++) {
        demand.outline += 2.0 * (at->size.x + at->size.y);
        for (const triangle2 *face = charts->triangles + at->first_face;
             face < charts->triangles + at->first_face + at->face_count; face++)
            demand.area += triangle_area(face);
    }
    return demand;
}

static double texels_at(demand demand, double scale, double block)
{
    return (demand.area * scale + demand.outline * block) * scale + demand.corners * block * block;
}

/* The inverse, which is tiny where the corners alone take more. */
static double scale_for(demand demand, double texels, double block)
{
    const double linear = demand.outline * block, left = fmax(texels - demand.corners * block * block, 1e-3);
    return 2 * left / (linear + sqrt(linear * linear + 4 * demand.area * left) + 1e-9);
}

static uint32_t choose_block(demand demand, page_layout pages, double texels)
{
    uint32_t block = MOST_BLOCK;
    for (; block > 1; block /= 2) {
        const double scale = scale_for(demand, texels, block), share = GUTTER_SHARES[block / 4];
        if (pages.width % block == 0 && pages.height % block == 0 && 2 * block < pages.height &&
            demand.area * scale * scale >= (1 - share) * texels)
            break;
    }
    return block;
}

/* Keeps in `packing` the largest scale that fits. It stops within 1% of the strip's end, or of a scale that
 * failed.
 */
static void search_scale(packer *packer, packing *packing, demand demand, double texels, int rows)
{
    const double block = packing->block;
    const size_t size = packer->charts->count * sizeof(placement);
    placement *const best = packing->places, *tried = arena_take(packer->arena, size, 1);
    double scale = scale_for(demand, texels, block), too_large = INFINITY;
    packing->places = NULL;
    for (int try = 0; try < MOST_TRIES && !arena_failed(packer->arena); try++) {
        const int used = try_scale(packer, (float)(scale / block), tried);
        if (used <= rows) {
            packing->scale = (float)scale;
            packing->places = memcpy(best, tried, size);
        } else {
            too_large = scale;
        }
        if (packing->places &&
            (try >= 5 || too_large < 1.01 * packing->scale || (used <= rows && used >= 0.97 * rows)))
            return;
        const double aimed = scale_for(demand, texels_at(demand, scale, block) * 0.99 * rows / used, block);
        if (!packing->places && aimed * 1e3 < scale && try > 2)
            return;
        scale = !packing->places ? fmin(aimed, scale * (1 - 0.01 * try))
                : aimed > packing->scale && aimed < too_large
                    ? aimed
                    : (packing->scale + fmin(too_large, 2 * scale)) / 2;
    }
}

static const keyed *order_by_size(const chart_set *charts, arena *arena)
{
    keyed *order = ARENA_NEW(arena, keyed, 2 * (size_t)charts->count);
    for (uint32_t i = 0; order && i < charts->count; i++) {
        const point2 size = charts->items[i].size;
        order[i] = (keyed){UINT32_MAX - (uint32_t)fminf(16 * (size.x + size.y), 1e9f), i};
    }
    if (order)
        sort_keyed(order, order + charts->count, charts->count);
    return order;
}

static packer packer_of(const chart_set *charts, page_layout pages, uint32_t block, int row_count,
                        arena *arena)
{
    const int width = (int)(pages.width / block);
    packer packer = {charts,
                     order_by_size(charts, arena),
                     arena,
                     width,
                     (int)(pages.height / block),
                     row_count,
                     .row_size = (size_t)width / 8 + 9,
                     .turns = 4,
                     .cover_cells = SIMD_PICK(cover_cells)};
    for (int level = 0; level < LEVELS; level++)
        packer.free_bits[level] = arena_take(arena, (size_t)row_count, packer.row_size);
    return packer;
}

static void blocks_to_texels(const packing *packing, uint32_t count)
{
    const float block = (float)packing->block;
    for (placement *at = packing->places; at && at < packing->places + count; at++)
        *at =
            (placement){at->scale * block, {at->offset.x * block, at->offset.y * block}, at->turns, at->page};
}

bool pack_charts(packing *packing, const chart_set *charts, page_layout pages, arena *arena)
{
    const demand demand = demand_of(charts);
    const double texels = FILLED * pages.count * pages.width * pages.height;
    const uint32_t block = choose_block(demand, pages, texels);
    *packing = (struct packing){ARENA_NEW(arena, placement, charts->count), .block = block};
    const arena_mark mark = arena_save(arena);
    const int rows = (int)(pages.count * (pages.height / block));
    packer packer = packer_of(charts, pages, block, rows + rows / 2, arena);
    search_scale(&packer, packing, demand, texels, rows);
    blocks_to_texels(packing, charts->count);
    arena_restore(arena, mark);
    return !arena_failed(arena);
}

/* Of a square that would hold the charts, and the widest of them. */
static double side_for(const chart_set *charts, demand demand, uint32_t block)
{
    double side = sqrt(texels_at(demand, 1, block) / FILLED);
    for (const chart *at = charts->items; at < charts->items + charts->count; at++)
        side = fmax(side, fminf(at->size.x, at->size.y) + 2.0 * block);
    return side;
}

bool pack_charts_unscaled(packing *packing, const chart_set *charts, uint32_t step, uint32_t most_side,
                          page_layout *page, arena *arena)
{
    static const double MOST_GROWTH = 1.3; /* chosen: of the charts' area, by the wider gutters */
    const demand demand = demand_of(charts);
    const uint32_t block = texels_at(demand, 1, 4) <= MOST_GROWTH * demand.area ? 4 : 2;
    const double side = side_for(charts, demand, block);
    const int rows = (int)(most_side / block);
    *page = (page_layout){1, (uint32_t)round_up((size_t)ceil(fmin(side, most_side)), step), most_side};
    *packing = (struct packing){ARENA_NEW(arena, placement, charts->count), 1, block};
    const arena_mark mark = arena_save(arena);
    packer packer = packer_of(charts, *page, block, rows, arena);
    packer.turns = 2;
    const int used = side <= most_side && !arena_failed(arena)
                         ? try_scale(&packer, 1 / (float)block, packing->places)
                         : rows + 1;
    arena_restore(arena, mark);
    if (used > rows) {
        page->width = most_side;
        return !arena_failed(arena) && pack_charts(packing, charts, *page, arena);
    }
    page->height = (uint32_t)round_up((size_t)used * block, step);
    blocks_to_texels(packing, charts->count);
    return true;
}
