/* First fit, largest chart first, on a bitmap of blocks; small charts so fill the holes between large ones. A
 * chart is a list of runs of blocks, and each run is tested at all places of a row at once. The pages are
 * stacked into one strip, and the scale is corrected by how much of that a try has used. */
#include "bake/packing.h"
#include "mesh/sort.h"
#include <string.h>

enum { MOST_BLOCK = 8, MOST_WORDS = 64, MOST_TRIES = 40, SIZE_CLASSES = 24 };
/* The share of the pages that gutters may take before the blocks are halved. */
static const float GUTTER_SHARE = 0.4f;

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
    int width, page_rows, row_count, words; /* the strip, in blocks, has spare rows past the last page */
    uint64_t *free_bits;
    uint16_t *longest;                          /* free run of each row */
    int first_rows[SIZE_CLASSES][SIZE_CLASSES]; /* below which no more charts of a size are tried */
} packer;

/* bits &= from >> shift */
static inline bool and_shifted(uint64_t *bits, const uint64_t *from, int shift, int words)
{
    const int skipped = shift / 64, rest = shift % 64;
    uint64_t any = 0;
    for (int word = 0; word < words; word++) {
        const uint64_t low = word + skipped < words ? from[word + skipped] : 0;
        const uint64_t high = word + skipped + 1 < words ? from[word + skipped + 1] : 0;
        any |= bits[word] &= low >> rest | high << 1 << (63 - rest);
    }
    return any != 0;
}

/* The first column at which the stencil fits with its bottom at `row`, or -1. */
static int first_fit(const packer *packer, const stencil *stencil, int row)
{
    const int words = packer->words;
    const run *const end = stencil->runs + stencil->run_count;
    for (const run *at = stencil->runs; at < end; at++)
        if (at->length > packer->longest[row + at->row])
            return -1;
    uint64_t places[MOST_WORDS], starts[MOST_WORDS];
    memset(places, 0xff, (size_t)words * sizeof *places);
    for (const run *at = stencil->runs; at < end; at++) {
        memcpy(starts, packer->free_bits + (size_t)(row + at->row) * (size_t)words,
               (size_t)words * sizeof *starts);
        for (int known = 1; known < at->length; known *= 2)
            and_shifted(starts, starts, 2 * known <= at->length ? known : at->length - known, words);
        if (!and_shifted(places, starts, at->begin, words))
            return -1;
    }
    int word = 0;
    while (!places[word])
        word++;
    return 64 * word + __builtin_ctzll(places[word]);
}

static uint16_t longest_run(const uint64_t *bits, int words)
{
    int longest = 0, length = 0;
    for (int word = 0; word < words; word++) {
        for (int at = 0; at < 64;) {
            const uint64_t rest = bits[word] >> at;
            const int ones = ~rest ? __builtin_ctzll(~rest) : 64;
            length += ones;
            longest = length > longest ? length : longest;
            at += ones;
            length = at < 64 ? 0 : length;
            at = at < 64 && bits[word] >> at ? at + __builtin_ctzll(bits[word] >> at) : 64;
        }
    }
    return (uint16_t)longest;
}

static void flip_bits(uint64_t *bits, int begin, int end)
{
    while (begin < end) {
        const int count = end - begin < 64 - begin % 64 ? end - begin : 64 - begin % 64;
        bits[begin / 64] ^= UINT64_MAX >> (64 - count) << begin % 64;
        begin += count;
    }
}

static void occupy(packer *packer, const stencil *stencil, int column, int row)
{
    const size_t words = (size_t)packer->words;
    for (const run *at = stencil->runs; at < stencil->runs + stencil->run_count; at++)
        flip_bits(packer->free_bits + (size_t)(row + at->row) * words, column + at->begin,
                  column + at->begin + at->length);
    for (int y = row; y < row + stencil->height; y++)
        packer->longest[y] = longest_run(packer->free_bits + (size_t)y * words, packer->words);
}

/* A byte for each block whose middle is less than a block from the chart. */
static uint8_t *cover_blocks(const packer *packer, const chart *chart, const stencil *upright)
{
    uint8_t *covered = ARENA_ZEROED(packer->arena, uint8_t, (size_t)upright->width * (size_t)upright->height);
    for (uint32_t i = 0; covered && i < chart->face_count; i++) {
        triangle2 triangle;
        for (int corner = 0; corner < 3; corner++)
            triangle.at[corner] =
                place_point(&upright->place, packer->charts->triangles[chart->first_face + i].at[corner]);
        const cell_range rows = cells_near(triangle_rows(&triangle), 1, upright->height);
        for (int row = rows.begin; row < rows.end; row++) {
            const cell_range columns = cells_in_row(&triangle, row, 1, upright->width);
            if (columns.begin < columns.end)
                memset(covered + (size_t)row * (size_t)upright->width + columns.begin, 1,
                       (size_t)(columns.end - columns.begin));
        }
    }
    return covered;
}

/* Counts the runs, and lists them if the stencil has room. Block (x, y) is `steps[0] * x + steps[1] * y` past
 * `corner`. */
static void find_runs(stencil *stencil, const uint8_t *corner, const ptrdiff_t steps[2])
{
    stencil->run_count = 0;
    for (int y = 0; y < stencil->height; y++) {
        for (int x = 0, begin = 0; x <= stencil->width; x++) {
            if (x < stencil->width && corner[steps[0] * x + steps[1] * y])
                continue;
            if (x > begin && stencil->runs)
                stencil->runs[stencil->run_count] =
                    (run){(uint16_t)y, (uint16_t)begin, (uint16_t)(x - begin)};
            stencil->run_count += x > begin;
            begin = x + 1;
        }
    }
}

/* The longest run goes first, since it rules out most places. */
static stencil turn_stencil(const stencil *upright, const uint8_t *covered, uint32_t turns, arena *arena)
{
    const ptrdiff_t width = upright->width, height = upright->height;
    const ptrdiff_t corners[4] = {0, (height - 1) * width, height * width - 1, width - 1};
    const ptrdiff_t steps[4][2] = {{1, width}, {-width, 1}, {-1, -width}, {width, -1}};
    const point2 offset = upright->place.offset, far = {(float)width - offset.x, (float)height - offset.y};
    const point2 offsets[4] = {offset, {far.y, offset.x}, far, {offset.y, far.x}};
    stencil turned = {{upright->place.scale, offsets[turns], turns, 0},
                      .width = turns & 1 ? upright->height : upright->width,
                      .height = turns & 1 ? upright->width : upright->height};
    find_runs(&turned, covered + corners[turns], steps[turns]);
    turned.runs = ARENA_NEW(arena, run, turned.run_count);
    find_runs(&turned, covered + corners[turns], steps[turns]);
    for (size_t i = 1; turned.runs && i < turned.run_count; i++) {
        const run first = turned.runs[0];
        if (turned.runs[i].length > first.length) {
            turned.runs[0] = turned.runs[i];
            turned.runs[i] = first;
        }
    }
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

/* Takes the place where the chart's top is lowest. Gives the row past that, or 0 if there is no room. */
static int place_chart(packer *packer, const chart *chart, float scale, placement *place)
{
    const stencil upright = upright_stencil(packer, chart, scale);
    const uint8_t *covered = cover_blocks(packer, chart, &upright);
    if (!covered)
        return 0;
    stencil best = {0};
    int best_column = 0, best_top = packer->row_count + 1, lowest = packer->row_count, unused = 0;
    const int longer = upright.width > upright.height ? upright.width : upright.height;
    int *first_row = longer < SIZE_CLASSES
                         ? &packer->first_rows[longer][upright.width + upright.height - longer]
                         : &unused;
    for (uint32_t turns = 0; turns < 4; turns++) {
        const stencil turned = turn_stencil(&upright, covered, turns, packer->arena);
        for (int row = *first_row;
             turned.runs && turned.width <= packer->width && row + turned.height < best_top; row++) {
            const int column = row % packer->page_rows + turned.height <= packer->page_rows
                                   ? first_fit(packer, &turned, row)
                                   : -1;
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
    memset(packer->free_bits, 0, (size_t)packer->row_count * (size_t)packer->words * sizeof(uint64_t));
    for (int row = 0; row < packer->row_count; row++) {
        flip_bits(packer->free_bits + (size_t)row * (size_t)packer->words, 0, packer->width);
        packer->longest[row] = (uint16_t)packer->width;
    }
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
            demand.area += fabsf(turn2(face->at[0], face->at[1], face->at[2])) / 2;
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
        const double scale = scale_for(demand, texels, block),
                     share = block > 4 ? GUTTER_SHARE / 4 : GUTTER_SHARE;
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
            (try >= 5 || too_large < 1.01 * packing->scale || (used <= rows && used >= 0.98 * rows)))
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

bool pack_charts(packing *packing, const chart_set *charts, page_layout pages, arena *arena)
{
    static const double FILLED = 0.9; /* a first guess */
    const demand demand = demand_of(charts);
    const double texels = FILLED * pages.count * pages.width * pages.height;
    const uint32_t block = choose_block(demand, pages, texels);
    *packing = (struct packing){ARENA_NEW(arena, placement, charts->count), .block = block};
    const arena_mark mark = arena_save(arena);
    const int width = (int)(pages.width / block), page_rows = (int)(pages.height / block),
              rows = (int)pages.count * page_rows;
    packer packer = {charts,   order_by_size(charts, arena), arena, width, page_rows,
                     2 * rows, .words = (width + 63) / 64};
    packer.free_bits = ARENA_NEW(arena, uint64_t, (size_t)packer.row_count * (size_t)packer.words);
    packer.longest = ARENA_NEW(arena, uint16_t, (size_t)packer.row_count);
    search_scale(&packer, packing, demand, texels, rows);
    for (placement *at = packing->places; at && at < packing->places + charts->count; at++)
        *at = (placement){at->scale * (float)block,
                          {at->offset.x * (float)block, at->offset.y * (float)block},
                          at->turns,
                          at->page};
    arena_restore(arena, mark);
    return !arena_failed(arena);
}
