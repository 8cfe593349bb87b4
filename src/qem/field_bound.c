/* Each face is cut into convex pieces, of which each lies over one face of the other mesh. A piece's corners
 * have their nearest points on that face as counterparts, and the points between follow linearly. The
 * difference of the fields is then linear too, and so largest at a corner. That holds however the pieces are
 * cut; the cutting only makes the counterparts the nearest points, or very nearly. */
#include "qem/field_bound.h"
#include "measure/foot.h"
#include "measure/nearest.h"

/* A piece may reach beyond its face by a share of the face's width, and by less where the fields change by a
 * share of the limit on the way. The bound includes that second share. Both are chosen. */
static const double OVERHANG_WIDTH = 0.05, OVERHANG_CHANGE = 0.02;
/* Fields that vary by less than this share of the limit need no closer look. Chosen. */
static const double EVEN_SHARE = 0.1;
/* A cut leaves at most 5/9 of a piece beyond it, so this depth is reached only among faces without area. */
enum { MOST_DEPTH = 48, MOST_CORNERS = 16, MOST_TIP_CUTS = 3, BATCH = 256 };

typedef struct valued_mesh {
    const mesh *mesh;
    double *values;  /* `limited_count` for each vertex */
    uint64_t *keys;  /* for each face, a hash of its corners and their values; never 0 */
    uint64_t *table; /* of those */
    size_t mask;
} valued_mesh;

typedef struct valued_face {
    framed_triangle shape;
    const double *values[3];
    double overhang;
} valued_face;

/* A convex part of a face. */
typedef struct piece {
    uint32_t count;
    struct piece_corner {
        double position[3], weights[3];
    } corners[MOST_CORNERS];
} piece;

typedef struct bounder {
    const field_rules *rules;
    double most;
    const valued_mesh *target;
    nearest_index nearest;
    valued_face source;
    double largest; /* the squared change on the face in hand */
} bounder;

static uint64_t hash_doubles(uint64_t hash, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        hash = hash_mix(hash + bits);
    }
    return hash;
}

static uint64_t *slot_of(const valued_mesh *valued, uint64_t key)
{
    size_t slot = key >> 1 & valued->mask;
    while (valued->table[slot] && valued->table[slot] != key)
        slot = (slot + 1) & valued->mask;
    return &valued->table[slot];
}

static bool read_values(valued_mesh *valued, const mesh *mesh, const field_rules *rules, arena *arena)
{
    const size_t width = rules->limited_count, slots = hash_table_size(mesh->face_count);
    *valued = (valued_mesh){mesh, ARENA_ZEROED(arena, double, width * mesh->vertex_count),
                            ARENA_ZEROED(arena, uint64_t, mesh->face_count),
                            ARENA_ZEROED(arena, uint64_t, slots), slots - 1};
    uint64_t *hashes = ARENA_NEW(arena, uint64_t, mesh->vertex_count);
    if (arena_failed(arena))
        return false;
    for (size_t i = 0; i < width; i++) {
        const attribute *field = layout_find(mesh->layout, ATTRIBUTE_FIELD, rules->items[i].name);
        for (local_index v = 0; field && v < mesh->vertex_count; v++)
            valued->values[v * width + i] =
                in_limits(&rules->items[i], joined_words(field, &mesh_row(mesh, v)[field->offset].real));
    }
    for (local_index v = 0; v < mesh->vertex_count; v++)
        hashes[v] =
            hash_doubles(hash_doubles(1, mesh->vertices[v].position, 3), valued->values + v * width, width);
    for (size_t face = 0; face < mesh->face_count; face++) {
        const local_index *corners = mesh->corners + 3 * face;
        const uint64_t key = valued->keys[face] =
            (hashes[corners[0]] + hashes[corners[1]] + hashes[corners[2]]) | 1;
        *slot_of(valued, key) = key;
    }
    return true;
}

static void load_face(const bounder *bounder, const valued_mesh *valued, size_t face, valued_face *loaded)
{
    const size_t width = bounder->rules->limited_count;
    for (size_t corner = 0; corner < 3; corner++) {
        memcpy(loaded->shape.corners[corner], corner_position(valued->mesh, face, corner), sizeof(double[3]));
        loaded->values[corner] = valued->values + valued->mesh->corners[3 * face + corner] * width;
    }
    frame_triangle(&loaded->shape);
    double steepest = 0, change = 0, changes[MAX_ATTRIBUTES];
    for (size_t corner = 0; corner < 3; corner++) {
        for (size_t i = 0; i < width; i++)
            changes[i] = loaded->values[corner][i] - loaded->values[(corner + 1) % 3][i];
        change = fmax(change, largest_square(bounder->rules, changes));
        steepest = fmax(steepest, dot3(loaded->shape.inward[corner], loaded->shape.inward[corner]));
    }
    const double share = fmin(OVERHANG_WIDTH, OVERHANG_CHANGE * bounder->most / sqrt(change));
    const double length = distance3(loaded->shape.corners[0], loaded->shape.corners[1]) +
                          distance3(loaded->shape.corners[0], loaded->shape.corners[2]);
    loaded->overhang = fmax(steepest > 0 ? share / sqrt(steepest) : 0, 1e-7 * length);
}

/* Gives the foot's weights, and the way from there to the point, along the face. */
static double overhang_of(const valued_face *face, const double point[3], double weights[3], double way[3])
{
    const framed_triangle *shape = &face->shape;
    if (find_foot(shape, point, weights))
        return 0;
    for (int axis = 0; axis < 3; axis++)
        way[axis] =
            point[axis] - (weights[0] * shape->corners[0][axis] + weights[1] * shape->corners[1][axis] +
                           weights[2] * shape->corners[2][axis]);
    const double height = dot3(way, shape->normal);
    for (int axis = 0; axis < 3; axis++)
        way[axis] -= height * shape->normal[axis];
    return sqrt(dot3(way, way));
}

static void centre_of(const piece *piece, double centre[3])
{
    double areas = 0, normal[3];
    const double *first = piece->corners[0].position;
    memset(centre, 0, sizeof(double[3]));
    for (uint32_t i = 2; i < piece->count; i++) {
        const double *b = piece->corners[i - 1].position, *c = piece->corners[i].position;
        triangle_normal(first, b, c, normal);
        const double area = sqrt(dot3(normal, normal)) + 1e-150;
        areas += area;
        for (int axis = 0; axis < 3; axis++)
            centre[axis] += area * (b[axis] + c[axis] - 2 * first[axis]);
    }
    for (int axis = 0; axis < 3; axis++)
        centre[axis] = first[axis] + centre[axis] / (3 * areas);
}

static void bound_piece(bounder *bounder, piece *piece, local_index face, int depth);

/* Keeps the part that is at most `reach` from `origin` in the direction `way`, and bounds the rest anew. */
static void cut_off(bounder *bounder, piece *whole, const double origin[3], const double way[3], double reach,
                    int depth)
{
    double beyond[MOST_CORNERS], offset[3];
    uint32_t outside = 0, crossings = 0;
    for (uint32_t i = 0; i < whole->count; i++) {
        subtract3(whole->corners[i].position, origin, offset);
        beyond[i] = dot3(offset, way) - reach;
        outside += beyond[i] > 0;
    }
    for (uint32_t i = 0; outside && i < whole->count; i++)
        crossings += (beyond[i] > 0) != (beyond[i ? i - 1 : whole->count - 1] > 0);
    if (crossings != 2 || whole->count == MOST_CORNERS)
        return;
    piece parts[2];
    parts[0].count = parts[1].count = 0;
    for (uint32_t i = 0; i < whole->count; i++) {
        const uint32_t next = i + 1 < whole->count ? i + 1 : 0;
        const struct piece_corner *from = &whole->corners[i], *to = &whole->corners[next];
        piece *part = &parts[beyond[i] > 0];
        part->corners[part->count++] = *from;
        if ((beyond[i] > 0) == (beyond[next] > 0))
            continue;
        const double along = beyond[i] / (beyond[i] - beyond[next]);
        struct piece_corner *added = &parts[0].corners[parts[0].count++];
        for (int axis = 0; axis < 3; axis++) {
            added->position[axis] =
                from->position[axis] + along * (to->position[axis] - from->position[axis]);
            added->weights[axis] = from->weights[axis] + along * (to->weights[axis] - from->weights[axis]);
        }
        parts[1].corners[parts[1].count++] = *added;
    }
    whole->count = parts[0].count;
    memcpy(whole->corners, parts[0].corners, whole->count * sizeof *whole->corners);
    bound_piece(bounder, &parts[1], NO_INDEX, depth + 1);
}

/* Gives the largest squared change at the piece's corners, and which of them reaches furthest beyond the
 * face, if any does by more than `reach`. */
static double compare_corners(const bounder *bounder, const piece *piece, const valued_face *target,
                              double reach, const double **furthest)
{
    double largest = 0, weights[3], way[3], changes[MAX_ATTRIBUTES];
    *furthest = NULL;
    for (const struct piece_corner *at = piece->corners; at < piece->corners + piece->count; at++) {
        const double overhang = overhang_of(target, at->position, weights, way);
        if (overhang > reach)
            reach = overhang, *furthest = at->position;
        for (uint32_t i = 0; i < bounder->rules->limited_count; i++) {
            changes[i] = 0;
            for (int corner = 0; corner < 3; corner++)
                changes[i] += at->weights[corner] * bounder->source.values[corner][i] -
                              weights[corner] * target->values[corner][i];
        }
        const double squared = largest_square(bounder->rules, changes);
        largest = squared <= largest ? largest : squared;
    }
    return largest;
}

/* `face` is the nearest to the piece's centre, if that is known. Every cut keeps the centre. */
static void bound_piece(bounder *bounder, piece *piece, local_index face, int depth)
{
    double centre[3], weights[3], way[3];
    if (!(bounder->largest <= bounder->most * bounder->most))
        return;
    centre_of(piece, centre);
    nearest_hit hit = {.face = face};
    if (face == NO_INDEX)
        nearest_find(&bounder->nearest, centre, 0, 1, &hit);
    valued_face target;
    load_face(bounder, bounder->target, hit.face, &target);
    const double reach = fmax(fmin(target.overhang, bounder->source.overhang) / 2,
                              1.25 * overhang_of(&target, centre, weights, way));
    for (int side = 0; side < 3 && depth < MOST_DEPTH; side++) {
        subtract3((double[3]){0}, target.shape.inward[side], way);
        if (normalize3(way) > 0)
            cut_off(bounder, piece, target.shape.corners[(side + 1) % 3], way, reach, depth);
    }
    /* Past a sharp corner, the sides' planes meet far out. */
    const double *tip;
    double largest = compare_corners(bounder, piece, &target, 2 * reach, &tip);
    for (int cuts = 0; tip && cuts < MOST_TIP_CUTS && depth < MOST_DEPTH; cuts++) {
        const double overhang = overhang_of(&target, tip, weights, way), from[3] = {tip[0], tip[1], tip[2]};
        normalize3(way);
        cut_off(bounder, piece, from, way, reach - overhang, depth);
        largest = compare_corners(bounder, piece, &target, 2 * reach, &tip);
    }
    bounder->largest = largest <= bounder->largest ? bounder->largest : largest;
}

static double bound_face(bounder *bounder, const valued_mesh *source, size_t face, local_index nearest)
{
    load_face(bounder, source, face, &bounder->source);
    piece whole;
    whole.count = 3;
    for (int corner = 0; corner < 3; corner++) {
        const double *at = bounder->source.shape.corners[corner];
        whole.corners[corner] =
            (struct piece_corner){{at[0], at[1], at[2]}, {corner == 0, corner == 1, corner == 2}};
    }
    bounder->largest = 0;
    bound_piece(bounder, &whole, nearest, 0);
    const double bound = sqrt(bounder->largest);
    return isnan(bound) ? INFINITY : bound * (1 + OVERHANG_CHANGE);
}

/* A face that the other mesh has too is its own counterpart. */
static double bound_one_way(bounder *bounder, const valued_mesh *source, bool *exceeding)
{
    const mesh *mesh = source->mesh;
    double bound = 0, centres[BATCH][3];
    local_index faces[BATCH];
    nearest_hit hits[BATCH];
    for (local_index next = 0; next < mesh->face_count;) {
        uint32_t count = 0;
        for (; next < mesh->face_count && count < BATCH; next++) {
            for (size_t axis = 0; axis < 3; axis++)
                centres[count][axis] =
                    (corner_position(mesh, next, 0)[axis] + corner_position(mesh, next, 1)[axis] +
                     corner_position(mesh, next, 2)[axis]) /
                    3;
            faces[count] = next;
            count += !*slot_of(bounder->target, source->keys[next]);
        }
        nearest_find(&bounder->nearest, centres[0], sizeof centres[0], count, hits);
        for (uint32_t i = 0; i < count; i++) {
            const double found =
                hits[i].face == NO_INDEX ? INFINITY : bound_face(bounder, source, faces[i], hits[i].face);
            bound = fmax(bound, found);
            if (found > bounder->most && !exceeding)
                return bound;
            if (found > bounder->most)
                exceeding[faces[i]] = true;
        }
    }
    return bound;
}

/* No two points of the meshes differ by more. */
static double whole_range(const valued_mesh meshes[2], const field_rules *rules)
{
    double ranges[MAX_ATTRIBUTES];
    for (size_t i = 0, width = rules->limited_count; i < width; i++) {
        double lower = INFINITY, upper = -INFINITY;
        for (const valued_mesh *at = meshes; at < meshes + 2; at++)
            for (size_t v = 0; v < at->mesh->vertex_count; v++) {
                const double value = at->values[v * width + i];
                lower = value < lower ? value : lower, upper = value > upper ? value : upper;
            }
        ranges[i] = upper - lower;
    }
    return sqrt(largest_square(rules, ranges));
}

double bound_field_change(const mesh *first, const mesh *second, const field_rules *rules, double most,
                          bool *const exceeding[2], arena *scratch)
{
    const arena_mark outer = arena_save(scratch);
    valued_mesh meshes[2];
    const bool is_read =
        read_values(&meshes[0], first, rules, scratch) && read_values(&meshes[1], second, rules, scratch);
    const double range = is_read ? whole_range(meshes, rules) : 0;
    const bool is_even = range <= EVEN_SHARE * most;
    double bound = is_even ? range : 0;
    for (int way = 0; !is_even && way < 2 && (bound <= most || exceeding[way]); way++) {
        const arena_mark mark = arena_save(scratch);
        bounder bounder = {rules, most, .target = &meshes[1 - way]};
        if (nearest_build(&bounder.nearest, bounder.target->mesh, scratch))
            bound = fmax(bound, bound_one_way(&bounder, &meshes[way], exceeding[way]));
        arena_restore(scratch, mark);
    }
    arena_restore(scratch, outer);
    return arena_failed(scratch) ? INFINITY : bound;
}
