import type { Object3D, WebGLRenderer } from 'three';
import type { KTX2Loader } from 'three/addons/loaders/KTX2Loader.js';
import { LevelChain, type LevelChainOptions } from './chain/level-chain.js';
import { ModelAsset } from './chain/model.js';
import { messageOf, nameOf } from './download.js';
import { HierarchyAsset } from './hierarchy/asset.js';
import { Hierarchy, type HierarchyOptions } from './hierarchy/hierarchy.js';
import { ImageDecoder } from './hierarchy/images.js';
import { startRuntime } from './runtime.js';
import { type Disposable, type Lease, SharedAssets } from './shared.js';

export interface LoaderOptions {
  /** The bytes of GPU memory for each hierarchy file's geometry and atlases. The default is 256 MiB. */
  memoryBudget?: number;
  /** For hierarchies' KTX2 images, with its support detected. By default one is made when an image needs it. */
  ktx2Loader?: KTX2Loader;
}

async function acquire<T extends Disposable>(assets: SharedAssets<T>, url: string, name: string): Promise<Lease<T>> {
  try {
    return await assets.acquire(url);
  } catch (error) {
    throw new Error(`${name}: ${messageOf(error)}`, { cause: error });
  }
}

/** Loads models for one renderer. Objects from one URL share its data, which the last to be disposed of frees. */
export class WhittleLoader {
  private readonly hierarchies: SharedAssets<HierarchyAsset>;
  private readonly models = new SharedAssets((url) => ModelAsset.load(url));

  constructor(
    private readonly renderer: WebGLRenderer,
    { memoryBudget = 256 * 2 ** 20, ktx2Loader }: LoaderOptions = {},
  ) {
    const decoder = new ImageDecoder(renderer, ktx2Loader);
    this.hierarchies = new SharedAssets((url) => HierarchyAsset.load(url, renderer, memoryBudget, decoder));
  }

  /** The files that are loading or in use. */
  get assetCount(): number {
    return this.hierarchies.size + this.models.size;
  }

  /** Opens a file from `whittle hierarchy`. It resolves as soon as the coarsest cut can be drawn. */
  async loadHierarchy(url: string, options: HierarchyOptions = {}): Promise<Hierarchy> {
    const name = options.name ?? nameOf(url);
    const lease = await acquire(this.hierarchies, url, name);
    try {
      return new Hierarchy(this.renderer, await startRuntime(), lease, name, options);
    } catch (error) {
      lease.release();
      throw error;
    }
  }

  /** `levels` are glTF addresses or models of the caller's own, finest first. The caller's are never changed or freed. */
  async loadLevelChain(levels: readonly (string | Object3D)[], options: LevelChainOptions = {}): Promise<LevelChain> {
    if (levels.length === 0) throw new Error('a level chain needs at least one level');
    const leases: Lease<ModelAsset>[] = [];
    const release = (): void => leases.forEach((lease) => lease.release());
    const loads = levels.map(async (level) => {
      if (typeof level !== 'string') return { name: level.name || 'unnamed model', model: level };
      const lease = await acquire(this.models, level, nameOf(level));
      leases.push(lease);
      return { name: nameOf(level), model: lease.asset.scene, error: lease.asset.error };
    });
    // After one failure the other levels still arrive, and must be released too.
    await Promise.allSettled(loads);
    try {
      return new LevelChain(this.renderer, await startRuntime(), await Promise.all(loads), options, release);
    } catch (error) {
      release();
      throw error;
    }
  }
}
