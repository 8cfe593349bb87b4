export type { LevelChain, LevelChainOptions } from './chain/level-chain.js';
export type { Counts } from './counts.js';
export type { Field, FieldValues } from './hierarchy/fields.js';
export type { HierarchyInfo } from './hierarchy/head.js';
export type { Hierarchy, HierarchyOptions } from './hierarchy/hierarchy.js';
export type { HierarchyHit } from './hierarchy/queries.js';
export { type ColorBy, type Lighting, RAMP } from './hierarchy/coloring.js';
export { type LoaderOptions, WhittleLoader } from './loader.js';
export type { PlacedOptions } from './placed.js';
