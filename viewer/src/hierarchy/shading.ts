import type { Material, Texture } from 'three';
import type { Head } from './head.js';
import { ROW_TEXELS } from './texels.js';

export const COLOR_BY = ['material', 'cluster', 'level', 'error'] as const;
export type ColorBy = (typeof COLOR_BY)[number];

export type Uniforms = Record<'whittlePool' | 'whittleDraws' | 'whittleInstances', { value: Texture }> & {
  whittleColorBy: { value: number };
  whittleWireframe: { value: boolean };
  /** The pixels per unit over the allowed error; negative without perspective. */
  whittleErrorScale: { value: number };
};

const VARYINGS = /* glsl */ `
  uniform highp int whittleColorBy;
  varying vec4 vWhittleColor;
  varying vec2 vWhittleCorner;
`;

// There are no vertex buffers. The vertex number picks a piece from the draw list and a corner within it, so
// one draw call covers any clusters of any instances. wasm/pack.h and draw-list.ts give the layouts.
const VERTEX_FUNCTIONS = /* glsl */ `
  uniform highp usampler2D whittlePool, whittleDraws, whittleInstances;
  uniform float whittleErrorScale;

  uvec4 whittleTexel(highp usampler2D texels, uint at) {
    return texelFetch(texels, ivec2(at % ${ROW_TEXELS}u, at / ${ROW_TEXELS}u), 0);
  }

  vec3 whittleLinear(vec3 srgb) {
    return mix(pow((srgb + 0.055) / 1.055, vec3(2.4)), srgb / 12.92, lessThanEqual(srgb, vec3(0.04045)));
  }

  vec3 whittleRamp(float part) {
    float steps = 3.0 * clamp(part, 0.0, 1.0);
    vec3 color = mix(vec3(0.23, 0.44, 0.83), vec3(0.30, 0.79, 0.64), min(steps, 1.0));
    color = mix(color, vec3(0.95, 0.82, 0.29), clamp(steps - 1.0, 0.0, 1.0));
    return mix(color, vec3(0.89, 0.31, 0.24), max(steps - 2.0, 0.0));
  }

  vec3 whittleHue(uvec4 seed) {
    uint hash = (seed.x * 73856093u ^ seed.y * 19349663u ^ seed.z * 83492791u ^ seed.w) * 2654435761u;
    hash = (hash ^ hash >> 15) * 2246822519u;
    return 0.66 + 0.28 * cos(6.2832 * (float(hash >> 16) / 65536.0 + vec3(0.0, 0.33, 0.67)));
  }
`;

// Its variables shadow the attributes that three.js's own code reads.
const VERTEX_START = /* glsl */ `
  vec3 position, normal = vec3(0.0, 0.0, 1.0);
  vec2 uv = vec2(0.0);
  {
    uint triangle = uint(gl_VertexID) / 3u, corner = uint(gl_VertexID) % 3u;
    uint entry = triangle / WHITTLE_MAX_TRIANGLES;
    triangle %= WHITTLE_MAX_TRIANGLES;
    uvec4 pair = whittleTexel(whittleDraws, entry / 2u);
    uvec2 draw = entry % 2u == 0u ? pair.xy : pair.zw;
    uvec4 header = whittleTexel(whittlePool, draw.x);
    if (triangle >= (header.z & 0xffffu)) {
      gl_Position = vec4(2.0, 2.0, 2.0, 1.0);
      return;
    }

    uvec4 anchor = whittleTexel(whittleInstances, 4u * draw.y + 3u);
    mat3x4 rows = mat3x4(uintBitsToFloat(whittleTexel(whittleInstances, 4u * draw.y)),
                         uintBitsToFloat(whittleTexel(whittleInstances, 4u * draw.y + 1u)),
                         uintBitsToFloat(whittleTexel(whittleInstances, 4u * draw.y + 2u)));
    bool mirrored = anchor.w != 0u;
    uint word = 4u * draw.x - header.y + triangle;
    uint vertex = whittleTexel(whittlePool, word / 4u)[word % 4u] >> 8u * (mirrored ? 2u - corner : corner) & 0xffu;
    uint at = draw.x - header.x + WHITTLE_VERTEX_TEXELS * vertex;
    uvec4 point = whittleTexel(whittlePool, at);
    // Integers are subtracted exactly, so floats only ever hold distances from near the eye.
    position = vec4(vec3(ivec3(point.xyz - anchor.xyz)), 1.0) * rows;

    if (WHITTLE_VERTEX_TEXELS == 2u) {
      uvec4 more = whittleTexel(whittlePool, at + 1u);
      uv = uintBitsToFloat(more.xy);
      mat3 turn = transpose(mat3(rows)) / length(rows[0].xyz);
      mat3 cofactors = mat3(cross(turn[1], turn[2]), cross(turn[2], turn[0]), cross(turn[0], turn[1]));
      vec3 given = cofactors * vec3(unpackSnorm2x16(more.z), uintBitsToFloat(more.w));
      normal = given == vec3(0.0) ? -position : mirrored ? -given : given;
    }

    vec4 shade = vec4(uvec4(point.w) >> uvec4(0, 8, 16, 24) & 0xffu) / 255.0;
    if (whittleColorBy == ${COLOR_BY.indexOf('cluster')}) {
      shade.rgb = whittleHue(uvec4(whittleTexel(whittlePool, draw.x - header.x).xyz, header.z >> 16));
    } else if (whittleColorBy == ${COLOR_BY.indexOf('level')}) {
      shade.rgb = whittleRamp(float(header.z >> 16) / WHITTLE_TOP_LEVEL);
    } else if (whittleColorBy == ${COLOR_BY.indexOf('error')}) {
      float error = uintBitsToFloat(header.w) * length(rows[0].xyz) * whittleErrorScale;
      shade.rgb = whittleRamp(error < 0.0 ? -error : error / length(position));
    }
    vWhittleColor = vec4(whittleLinear(shade.rgb), shade.a);
    vWhittleCorner = vec2(corner == 0u, corner == 1u);
  }
`;

const FRAGMENT_COLOR = /* glsl */ `
  diffuseColor = whittleColorBy == 0 ? diffuseColor * vWhittleColor : vec4(vWhittleColor.rgb, diffuseColor.a);
  if (whittleWireframe) {
    vec3 weights = vec3(vWhittleCorner, 1.0 - vWhittleCorner.x - vWhittleCorner.y);
    vec3 pixels = weights / fwidth(weights);
    diffuseColor.rgb *= mix(0.12, 1.0, smoothstep(0.0, 0.8, min(pixels.x, min(pixels.y, pixels.z))));
  }
`;

/** Makes one of three.js's own materials draw from the pool, with its lights, maps and shadows intact. */
export function drawFromPool<M extends Material>(material: M, { info, maxTriangles }: Head, uniforms: Uniforms): M {
  const constants = `
    #define WHITTLE_MAX_TRIANGLES ${maxTriangles}u
    #define WHITTLE_VERTEX_TEXELS ${info.hasNormals || info.hasTexcoords ? 2 : 1}u
    #define WHITTLE_TOP_LEVEL ${Math.max(info.levels - 1, 1)}.0
  `;
  material.customProgramCacheKey = () => constants;
  material.onBeforeCompile = (shader) => {
    Object.assign(shader.uniforms, uniforms);
    shader.vertexShader = shader.vertexShader.replace(
      'void main() {',
      `${constants}${VARYINGS}${VERTEX_FUNCTIONS}$&${VERTEX_START}`,
    );
    shader.fragmentShader = shader.fragmentShader
      .replace('void main() {', `${VARYINGS}uniform bool whittleWireframe;\n$&`)
      .replace('#include <color_fragment>', FRAGMENT_COLOR);
  };
  return material;
}
