import { Box3, Vector3 } from 'three';
import type { Runtime } from '../runtime.js';
import { type Field, listFields } from './fields.js';

export interface HierarchyInfo {
  /** At the finest level. */
  readonly triangles: number;
  readonly clusters: number;
  readonly levels: number;
  /** The step of the positions, in model units. */
  readonly grid: number;
  readonly fields: readonly Field[];
  readonly hasColors: boolean;
  readonly hasNormals: boolean;
  readonly hasTexcoords: boolean;
  readonly hasMaterials: boolean;
}

/** The head of a hierarchy's stream; include/whittle/cut.h explains the fields. */
export interface Head {
  readonly info: HierarchyInfo;
  readonly origin: Vector3;
  readonly box: Box3;
  readonly pageCount: number;
  readonly firstPage: number;
  readonly rootEnd: number;
  readonly pageBytes: number;
  readonly maxTriangles: number;
  readonly maxVertices: number;
  /** The images of each page's atlas, and the texels of one over all pages. Both are 0 unless textures were baked. */
  readonly mapCount: number;
  readonly atlasTexels: number;
  readonly assetCount: number;
  readonly assetTable: Range;
}

export interface Range {
  readonly offset: number;
  readonly size: number;
}

/** Where the stream starts in an .h5 file. */
export const STREAM_OFFSET = 4096;

/** The box whose corners are six of the runtime's numbers. */
export function boxAt(numbers: Float64Array, first: number): Box3 {
  return new Box3(new Vector3().fromArray(numbers, first), new Vector3().fromArray(numbers, first + 3));
}

export function openHead(runtime: Runtime, bytes: Uint8Array): Head {
  const address = runtime.copyIn(bytes);
  runtime.check(runtime.call.open_head(address, bytes.length));
  runtime.call.release(address);
  const { numbers } = runtime;
  const [
    grid,
    triangles,
    clusters,
    levels,
    pageCount,
    pageBytes,
    maxTriangles,
    maxVertices,
    assetCount,
    tableOffset,
    tableSize,
    attributeCount,
    mapCount,
    atlasTexels,
    rootSize,
  ] = numbers.subarray(9);
  const [hasColors, hasNormals, hasTexcoords, hasMaterials] = Array.from(numbers.subarray(24), Boolean);
  const origin = new Vector3().fromArray(numbers);
  const box = boxAt(numbers, 3);
  const fields = listFields(runtime, attributeCount);
  return {
    info: { triangles, clusters, levels, grid, fields, hasColors, hasNormals, hasTexcoords, hasMaterials },
    origin,
    box,
    firstPage: tableOffset - pageBytes,
    rootEnd: tableOffset - pageBytes + rootSize,
    assetTable: { offset: tableOffset, size: tableSize },
    pageCount,
    pageBytes,
    maxTriangles,
    maxVertices,
    mapCount,
    atlasTexels,
    assetCount,
  };
}
