/* Eight symmetric 3 x 3 matrices. */
#pragma once
#include "mesh/lanes.h"

typedef struct symmetric {
    lanes3 diagonal;     /* xx, yy, zz */
    lanes3 off_diagonal; /* xy, xz, yz */
} symmetric;

LANES_INLINE symmetric symmetric_add(symmetric a, symmetric b)
{
    return (symmetric){lanes3_add(a.diagonal, b.diagonal), lanes3_add(a.off_diagonal, b.off_diagonal)};
}

/* a + weight * v v^T */
LANES_INLINE symmetric symmetric_add_outer(symmetric a, lanes3 v, lanes weight)
{
    const lanes3 w = lanes3_scale(v, weight), on = a.diagonal, off = a.off_diagonal;
    return (symmetric){{lanes_fma(w.x, v.x, on.x), lanes_fma(w.y, v.y, on.y), lanes_fma(w.z, v.z, on.z)},
                       {lanes_fma(w.x, v.y, off.x), lanes_fma(w.x, v.z, off.y), lanes_fma(w.y, v.z, off.z)}};
}

LANES_INLINE lanes3 symmetric_times(symmetric a, lanes3 v)
{
    const lanes3 on = a.diagonal, off = a.off_diagonal;
    return (lanes3){lanes3_dot((lanes3){on.x, off.x, off.y}, v), lanes3_dot((lanes3){off.x, on.y, off.z}, v),
                    lanes3_dot((lanes3){off.y, off.z, on.z}, v)};
}

LANES_INLINE lanes symmetric_trace(symmetric a)
{
    return a.diagonal.x + a.diagonal.y + a.diagonal.z;
}

/* L D L^T. Unlike the adjugate, it stays accurate in float when the matrix is nearly singular. */
typedef struct factored {
    lanes3 inverse_d;
    lanes yx, zx, zy;
} factored;

/* Factors a + damping * I. */
LANES_INLINE factored symmetric_factor(symmetric a, lanes damping)
{
    const lanes3 off = a.off_diagonal;
    factored f;
    f.inverse_d.x = 1 / (a.diagonal.x + damping);
    f.yx = off.x * f.inverse_d.x;
    f.zx = off.y * f.inverse_d.x;
    f.inverse_d.y = 1 / lanes_fma(-f.yx, off.x, a.diagonal.y + damping);
    const lanes rest = lanes_fma(-f.zx, off.x, off.z);
    f.zy = rest * f.inverse_d.y;
    f.inverse_d.z = 1 / lanes_fma(-f.zy, rest, lanes_fma(-f.zx, off.y, a.diagonal.z + damping));
    return f;
}

LANES_INLINE lanes3 factored_solve(factored f, lanes3 v)
{
    v.y = lanes_fma(-f.yx, v.x, v.y);
    v.z = lanes_fma(-f.zy, v.y, lanes_fma(-f.zx, v.x, v.z)) * f.inverse_d.z;
    v.y = lanes_fma(-f.zy, v.z, v.y * f.inverse_d.y);
    v.x = lanes_fma(-f.yx, v.y, lanes_fma(-f.zx, v.z, v.x * f.inverse_d.x));
    return v;
}
