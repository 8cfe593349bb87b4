// The parts of the shaders that choose a surface's colour and light it. shading.ts puts them in place.
import { Color } from 'three';

export type ColorBy = 'material' | 'cluster' | 'level' | 'error';
export const SHOWS = ['material', 'cluster', 'level', 'error', 'scalar', 'label'] as const;

/** As each material says; the same, but with photographs unlit and every other colouring lit; always; never. */
export const LIGHTING = ['material', 'auto', 'on', 'off'] as const;
export type Lighting = (typeof LIGHTING)[number];

/** The colours of levels, errors and fields, from low to high in even steps, as CSS writes them. */
export const RAMP: readonly string[] = ['#3b6fd4', '#4cc9a4', '#f2d24b', '#e2503c'];
export const PLAIN_COLOR = '#d6d0c4';
const NO_VALUE_COLOR = '#808080';

function srgb(color: string): string {
  const hex = new Color(color).getHex();
  return `vec3(${hex >> 16}, ${(hex >> 8) & 255}, ${hex & 255}) / 255.0`;
}

function shows(name: (typeof SHOWS)[number]): string {
  return `(whittleShows == ${SHOWS.indexOf(name)})`;
}

function lighting(name: Lighting): string {
  return `(whittleLighting == ${LIGHTING.indexOf(name)})`;
}

export const COLOR_FUNCTIONS = /* glsl */ `
  vec3 whittleLinear(vec3 srgb) {
    return mix(pow((srgb + 0.055) / 1.055, vec3(2.4)), srgb / 12.92, lessThanEqual(srgb, vec3(0.04045)));
  }

  vec3 whittleRamp(float part) {
    float steps = ${RAMP.length - 1}.0 * part;
    vec3 color = ${srgb(RAMP[0])};
    ${RAMP.slice(1)
      .map((stop, i) => `color = mix(color, ${srgb(stop)}, clamp(steps - ${i}.0, 0.0, 1.0));`)
      .join('\n')}
    return color;
  }

  vec3 whittleHue(uvec4 seed) {
    uint hash = (seed.x * 73856093u ^ seed.y * 19349663u ^ seed.z * 83492791u ^ seed.w) * 2654435761u;
    hash = (hash ^ hash >> 15) * 2246822519u;
    return 0.66 + 0.28 * cos(6.2832 * (float(hash >> 16) / 65536.0 + vec3(0.0, 0.33, 0.67)));
  }
`;

// A triangle takes its first corner's label, since a blend of two would look like a third. A scalar is handed on as
// its place on the ramp, and whether it is missing.
export const VERTEX_COLOR = /* glsl */ `
  if ${shows('label')} point = whittleTexel(whittlePool, vertices + WHITTLE_VERTEX_TEXELS * (corners & 0xffu));
  vec4 shade = ${shows('material')} || ${shows('label')}
    ? vec4(uvec4(point.w) >> uvec4(0, 8, 16, 24) & 0xffu) / 255.0
    : vec4(1.0);
  if ${shows('cluster')} {
    shade.rgb = whittleHue(uvec4(whittleTexel(whittlePool, vertices).xyz, header.z >> 16));
  } else if ${shows('level')} {
    shade.rgb = whittleRamp(float(header.z >> 16) / WHITTLE_TOP_LEVEL);
  } else if ${shows('error')} {
    float error = uintBitsToFloat(header.w) * length(rows[0].xyz) * whittleErrorScale;
    shade.rgb = whittleRamp(error < 0.0 ? -error : error / length(position));
  }
  vWhittleColor = vec4(whittleLinear(shade.rgb), shade.a);
  if ${shows('scalar')} {
    vWhittleColor.xy = point.w == ~0u
      ? vec2(0.0, 1.0)
      : vec2((uintBitsToFloat(point.w) - whittleRange.x) * whittleRange.y, 0.0);
  }
`;

export const FRAGMENT_COLOR = /* glsl */ `
  #ifdef USE_MAP
    const bool whittleHasMap = true;
  #else
    const bool whittleHasMap = false;
  #endif
  const bool whittleLacksMap = WHITTLE_EXPECTS_MAP && !whittleHasMap;
  if ${shows('scalar')}
    diffuseColor.rgb = whittleLinear(vWhittleColor.y > 0.0 ? ${srgb(NO_VALUE_COLOR)} : whittleRamp(vWhittleColor.x));
  else if (!${shows('material')}) diffuseColor.rgb = vWhittleColor.rgb;
  else if (whittleLacksMap) diffuseColor.rgb = whittleLinear(${srgb(PLAIN_COLOR)});
  else diffuseColor *= vWhittleColor;

  if (whittleWireframe) {
    vec3 weights = vec3(vWhittleCorner, 1.0 - vWhittleCorner.x - vWhittleCorner.y);
    vec3 pixels = weights / fwidth(weights);
    diffuseColor.rgb *= mix(0.12, 1.0, smoothstep(0.0, 0.8, min(pixels.x, min(pixels.y, pixels.z))));
  }
`;

export const FRAGMENT_METAL = /* glsl */ `
  if (!${shows('material')}) metalnessFactor = 0.0;
`;

// A photograph is a colour map with no relief and no shine of its own: its light is in it already. three.js has no
// lights for an unlit material, so that is lit from the eye.
export const FRAGMENT_LIGHT = /* glsl */ `
  {
    #if defined(USE_NORMALMAP) || defined(USE_METALNESSMAP)
      const bool photograph = false;
    #else
      const bool photograph = whittleHasMap;
    #endif
    bool asItIs = ${shows('material')} && !whittleLacksMap && (photograph || WHITTLE_IS_BASIC);
    bool lit = ${lighting('material')} ? !WHITTLE_IS_BASIC : ${lighting('auto')} ? !asItIs : ${lighting('on')};
    if (lit && WHITTLE_IS_BASIC) {
      vec3 across = cross(normalize(dFdx(vWhittlePosition)), normalize(dFdy(vWhittlePosition)));
      outgoingLight *= 0.15 + 0.75 * abs(dot(normalize(across), normalize(vWhittlePosition)));
    }
    #if defined(STANDARD) || defined(LAMBERT)
      if (!lit) outgoingLight = diffuseColor.rgb + (${shows('material')} ? totalEmissiveRadiance : vec3(0.0));
    #endif
  }
`;
