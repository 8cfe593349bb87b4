/* Eight symmetric 3 x 3 matrices. */
#pragma once
#include "mesh/simd.h"

typedef struct symmetric {
    simd3 diagonal;     /* xx, yy, zz */
    simd3 off_diagonal; /* xy, xz, yz */
} symmetric;

SIMD_INLINE symmetric symmetric_add(symmetric a, symmetric b)
{
    return (symmetric){simd3_add(a.diagonal, b.diagonal), simd3_add(a.off_diagonal, b.off_diagonal)};
}

/* a + weight * v v^T */
SIMD_INLINE symmetric symmetric_add_outer(symmetric a, simd3 v, simd weight)
{
    const simd3 w = simd3_scale(v, weight), on = a.diagonal, off = a.off_diagonal;
    return (symmetric){{simd_fma(w.x, v.x, on.x), simd_fma(w.y, v.y, on.y), simd_fma(w.z, v.z, on.z)},
                       {simd_fma(w.x, v.y, off.x), simd_fma(w.x, v.z, off.y), simd_fma(w.y, v.z, off.z)}};
}

SIMD_INLINE simd3 symmetric_times(symmetric a, simd3 v)
{
    const simd3 on = a.diagonal, off = a.off_diagonal;
    return (simd3){simd3_dot((simd3){on.x, off.x, off.y}, v), simd3_dot((simd3){off.x, on.y, off.z}, v),
                   simd3_dot((simd3){off.y, off.z, on.z}, v)};
}

SIMD_INLINE simd symmetric_trace(symmetric a)
{
    return a.diagonal.x + a.diagonal.y + a.diagonal.z;
}

/* L D L^T. Unlike the adjugate, it stays accurate in float when the matrix is nearly singular. */
typedef struct factored {
    simd3 inverse_d;
    simd yx, zx, zy;
} factored;

/* Factors a + damping * I. */
SIMD_INLINE factored symmetric_factor(symmetric a, simd damping)
{
    const simd3 off = a.off_diagonal;
    factored f;
    f.inverse_d.x = 1 / (a.diagonal.x + damping);
    f.yx = off.x * f.inverse_d.x;
    f.zx = off.y * f.inverse_d.x;
    f.inverse_d.y = 1 / simd_fma(-f.yx, off.x, a.diagonal.y + damping);
    const simd rest = simd_fma(-f.zx, off.x, off.z);
    f.zy = rest * f.inverse_d.y;
    f.inverse_d.z = 1 / simd_fma(-f.zy, rest, simd_fma(-f.zx, off.y, a.diagonal.z + damping));
    return f;
}

SIMD_INLINE simd3 factored_solve(factored f, simd3 v)
{
    v.y = simd_fma(-f.yx, v.x, v.y);
    v.z = simd_fma(-f.zy, v.y, simd_fma(-f.zx, v.x, v.z)) * f.inverse_d.z;
    v.y = simd_fma(-f.zy, v.z, v.y * f.inverse_d.y);
    v.x = simd_fma(-f.yx, v.y, simd_fma(-f.zx, v.z, v.x * f.inverse_d.x));
    return v;
}
