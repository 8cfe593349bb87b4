export type { LevelChain, LevelChainOptions } from './chain/level-chain.js';
export type { Counts } from './counts.js';
export type { HierarchyInfo } from './hierarchy/head.js';
export type { Hierarchy, HierarchyOptions } from './hierarchy/hierarchy.js';
export type { ColorBy } from './hierarchy/shading.js';
export { type LoaderOptions, WhittleLoader } from './loader.js';
export type { PlacedOptions } from './placed.js';
