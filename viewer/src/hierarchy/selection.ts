import type { Matrix4 } from 'three';
import type { Counts } from '../counts.js';
import type { Viewpoint } from '../viewpoint.js';
import type { Demand, HierarchyAsset } from './asset.js';
import type { DrawList } from './draw-list.js';
import type { Wanted } from './fetcher.js';
import type { Occlusion } from './occlusion.js';
import type { Page } from './pool.js';

// The results of select_cut in wasm/hierarchy.c.
const [CHOICES, CHOICE_COUNT, USED, USED_COUNT, WANTED_COUNT, BY_SPHERE, BY_BOX, BY_CONE, NODES] = [
  0, 1, 2, 3, 4, 5, 6, 7, 8,
];
/** Fewer are drawn faster than they are asked about. */
const CLUSTERS_WORTH_A_QUERY = 4;

let lastListing = 0;

/** Gathers the cuts of one object's instances into its draw list, and notes the pages that they need. */
export class Selection implements Demand {
  readonly used: Page[] = [];
  usedCount = 0;
  readonly drawn: Page[] = [];
  drawnCount = 0;
  readonly wanted = new Map<number, Wanted>();
  threshold = Infinity;
  byFrustum = false;
  byCone = false;
  byOcclusion = false;
  private listing = 0;

  constructor(
    private readonly asset: HierarchyAsset,
    private readonly viewpoint: Viewpoint,
    private readonly list: DrawList,
    private readonly occlusion: Occlusion,
    private readonly counts: Counts,
  ) {}

  begin(): void {
    this.listing = ++lastListing;
    this.usedCount = this.drawnCount = 0;
    if (this.wanted.size > 0) this.wanted.clear();
    this.asset.runtime.setView(this.viewpoint);
  }

  /** Leaves an instance's cut with the runtime, whose view is set. */
  choose(modelToObject: Matrix4): void {
    const { runtime } = this.asset;
    const { threshold } = this;
    const { perspective, pixelsPerUnit } = this.viewpoint;
    modelToObject.toArray(runtime.numbers);
    const status = perspective
      ? runtime.call.select_cut(pixelsPerUnit, threshold, this.byFrustum, this.byCone)
      : runtime.call.select_cut(0, threshold / pixelsPerUnit, this.byFrustum, false);
    runtime.check(status);
  }

  addInstance(slot: number, modelToObject: Matrix4): void {
    const { runtime } = this.asset;
    const { counts } = this;
    this.choose(modelToObject);
    const { numbers } = runtime;
    counts.culledBySphere += numbers[BY_SPHERE];
    counts.culledByBox += numbers[BY_BOX];
    counts.culledByCone += numbers[BY_CONE];
    counts.nodesCulled += numbers[NODES];
    this.list.addInstance(modelToObject, this.viewpoint.eye);
    this.addChoices(slot, modelToObject, numbers[CHOICES] / 4, numbers[CHOICE_COUNT]);
    this.noteUsed(numbers[USED] / 4, numbers[USED_COUNT]);
    this.noteWanted(numbers[WANTED_COUNT]);
  }

  private addChoices(slot: number, modelToObject: Matrix4, start: number, count: number): void {
    const { runtime, pool, head } = this.asset;
    const { words } = runtime;
    for (let first = start, end = start; first < start + 2 * count; first = end) {
      while (end < start + 2 * count && words[end] === words[first]) end += 2;
      const page = pool.pages.get(words[first]) as Page;
      // Hidden pages count too: their verdicts lapse whenever the camera moves.
      if (page.drawnBy !== this.listing) this.drawn[this.drawnCount++] = page;
      page.drawnBy = this.listing;
      const clusters = (end - first) / 2;
      const key = slot * head.pageCount + page.number;
      if (
        this.byOcclusion &&
        clusters >= CLUSTERS_WORTH_A_QUERY &&
        this.occlusion.hides(key, page.box, modelToObject)
      ) {
        this.counts.culledByOcclusion += clusters;
        continue;
      }
      this.counts.clusters += clusters;
      for (let choice = first; choice < end; choice += 2) this.list.addCluster(page, words[choice + 1]);
    }
  }

  private noteUsed(start: number, count: number): void {
    const { runtime, pool } = this.asset;
    for (let at = start; at < start + count; at++) {
      const page = pool.pages.get(runtime.words[at]) as Page;
      if (page.listedBy !== this.listing) this.used[this.usedCount++] = page;
      page.listedBy = this.listing;
    }
  }

  private noteWanted(count: number): void {
    const { runtime } = this.asset;
    for (let index = 0; index < count; index++) {
      runtime.call.describe_wanted(index);
      const [page, offset, size, priority] = runtime.numbers;
      const known = this.wanted.get(page);
      if (known) known.priority = Math.max(known.priority, priority);
      else this.wanted.set(page, { page, offset, size, priority });
    }
  }
}
