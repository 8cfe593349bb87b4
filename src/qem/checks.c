#include "qem/checks.h"

static step_face face_of(const patch *patch, local_index a, local_index b, local_index c)
{
    return (step_face){{patch->points[a], patch->points[b], patch->points[c]}};
}

/* Lists the faces of `point` that earlier steps of the pass have left, but for those that hold `other`. */
static uint32_t list_fan(const patch *patch, local_index point, local_index other, step_face *faces)
{
    uint32_t count = 0;
    for (const spoke *at = fan_of(patch, point); at < fan_of(patch, point + 1); at++)
        if (!spoke_holds(*at, other) && current_point(patch, at->next) != current_point(patch, at->previous))
            faces[count++] = face_of(patch, point, at->next, at->previous);
    return count;
}

static uint32_t list_fans(const patch *patch, edge edge, bool with_edge, step_face *faces)
{
    const uint32_t count = list_fan(patch, edge.a, with_edge ? NO_INDEX : edge.b, faces);
    return count + (edge.b != edge.a ? list_fan(patch, edge.b, edge.a, faces + count) : 0);
}

uint32_t faces_before_step(const patch *patch, const proposed_step *step, step_face faces[MAX_STEP_FACES])
{
    if (step->kind != STEP_FLIP)
        return list_fans(patch, step->edge, true, faces);
    faces[0] = face_of(patch, step->edge.a, step->edge.b, step->diagonal.a);
    faces[1] = face_of(patch, step->edge.b, step->edge.a, step->diagonal.b);
    return 2;
}

uint32_t faces_after_step(const patch *patch, const proposed_step *step, step_face faces[MAX_STEP_FACES])
{
    if (step->kind == STEP_FLIP) {
        faces[0] = face_of(patch, step->edge.a, step->diagonal.b, step->diagonal.a);
        faces[1] = face_of(patch, step->edge.b, step->diagonal.a, step->diagonal.b);
        return 2;
    }
    const uint32_t count = list_fans(patch, step->edge, false, faces);
    for (uint32_t i = 0; i < count; i++)
        faces[i].corners[0] = named(step->place, point_name(patch, step->edge.a));
    return count;
}
