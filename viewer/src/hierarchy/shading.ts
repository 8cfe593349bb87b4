import { type Material, MeshBasicMaterial, type Texture, type Vector2 } from 'three';
import { COLOR_FUNCTIONS, FRAGMENT_COLOR, FRAGMENT_LIGHT, FRAGMENT_METAL, VERTEX_COLOR } from './coloring.js';
import type { Head } from './head.js';
import { expectsMap } from './materials.js';
import { ROW_TEXELS } from './texels.js';

export type Uniforms = Record<'whittlePool' | 'whittleDraws' | 'whittleInstances', { value: Texture }> & {
  whittleShows: { value: number };
  whittleLighting: { value: number };
  /** The field's word at the start of the ramp, and the part of the ramp that a unit covers. */
  whittleRange: { value: Vector2 };
  whittleWireframe: { value: boolean };
  /** The pixels per unit over the allowed error; negative without perspective. */
  whittleErrorScale: { value: number };
};

const BOTH_STAGES = /* glsl */ `
  uniform highp usampler2D whittlePool;
  uniform highp int whittleShows, whittleLighting;
  uniform bool whittleWireframe;
  varying vec4 vWhittleColor;
  varying vec3 vWhittlePosition;
  varying vec2 vWhittleCorner;

  uvec4 whittleTexel(highp usampler2D texels, uint at) {
    return texelFetch(texels, ivec2(at % ${ROW_TEXELS}u, at / ${ROW_TEXELS}u), 0);
  }
  ${COLOR_FUNCTIONS}
`;

const VERTEX_UNIFORMS = /* glsl */ `
  uniform highp usampler2D whittleDraws, whittleInstances;
  uniform float whittleErrorScale;
  uniform vec2 whittleRange;
`;

// There are no vertex buffers. The vertex number picks a piece from the draw list and a corner within it, so
// one draw call covers any clusters of any instances. wasm/pack.h and draw-list.ts give the layouts.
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
    uint corners = whittleTexel(whittlePool, word / 4u)[word % 4u], vertices = draw.x - header.x;
    uint at = vertices + WHITTLE_VERTEX_TEXELS * (corners >> 8u * (mirrored ? 2u - corner : corner) & 0xffu);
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

    ${VERTEX_COLOR}
    vWhittlePosition = position;
    vWhittleCorner = vec2(corner == 0u, corner == 1u);
  }
`;

/** Makes one of three.js's own materials draw from the pool, with its lights, maps and shadows intact. */
export function drawFromPool<M extends Material>(material: M, { info, maxTriangles }: Head, uniforms: Uniforms): M {
  const constants = `
    #define WHITTLE_MAX_TRIANGLES ${maxTriangles}u
    #define WHITTLE_VERTEX_TEXELS ${info.hasNormals || info.hasTexcoords ? 2 : 1}u
    #define WHITTLE_TOP_LEVEL ${Math.max(info.levels - 1, 1)}.0
    #define WHITTLE_IS_BASIC ${material instanceof MeshBasicMaterial}
    #define WHITTLE_EXPECTS_MAP ${expectsMap(material)}
  `;
  material.customProgramCacheKey = () => constants;
  material.onBeforeCompile = (shader) => {
    Object.assign(shader.uniforms, uniforms);
    shader.vertexShader = shader.vertexShader.replace(
      'void main() {',
      `${constants}${BOTH_STAGES}${VERTEX_UNIFORMS}$&${VERTEX_START}`,
    );
    shader.fragmentShader = shader.fragmentShader
      .replace('void main() {', `${constants}${BOTH_STAGES}$&`)
      .replace('#include <color_fragment>', FRAGMENT_COLOR)
      .replace('#include <metalnessmap_fragment>', `$&${FRAGMENT_METAL}`)
      .replace('#include <opaque_fragment>', `${FRAGMENT_LIGHT}$&`);
  };
  return material;
}
