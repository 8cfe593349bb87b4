import { type PerspectiveCamera, Raycaster, Vector2 } from 'three';
import type { HierarchyHit } from '../src/index.js';
import type { Aim } from './navigation.js';
import type { Pane } from './pane.js';

export interface Pick {
  readonly pane: Pane;
  readonly hit: HierarchyHit;
}

const REACH_PIXELS = 5;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
/** A spiral from the pointer outwards. No two of its places line up, so it meets even a wire a fifth of a pixel wide. */
const NEARBY = Array.from({ length: 100 }, (_, i) =>
  new Vector2(Math.cos(i * GOLDEN_ANGLE), Math.sin(i * GOLDEN_ANGLE)).multiplyScalar((REACH_PIXELS * i) / 100),
);

/** Finds the surface at a place on the canvas, in the pane that is there. */
export class Picker {
  private readonly raycaster = new Raycaster();

  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly panes: readonly Pane[],
    private readonly camera: PerspectiveCamera,
  ) {}

  /** Of the first pane. */
  get middle(): Vector2 {
    return new Vector2(this.canvas.clientWidth / this.panes.length, this.canvas.clientHeight).divideScalar(2);
  }

  aim(place: Vector2): Aim {
    const point = this.cast(place)?.hit.point;
    return { ray: this.raycaster.ray.clone(), point };
  }

  /** Where there is nothing at the very place, it takes what is next to it. */
  pick(place: Vector2): Pick | undefined {
    for (const offset of NEARBY) {
      const found = this.cast(place.clone().add(offset));
      if (found) return found;
    }
    return undefined;
  }

  private cast({ x, y }: Vector2): Pick | undefined {
    const { panes, raycaster, middle } = this;
    const index = Math.min(Math.max(Math.floor(x / middle.x / 2), 0), panes.length - 1);
    raycaster.setFromCamera(new Vector2(x / middle.x - 2 * index - 1, 1 - y / middle.y), this.camera);
    const hit = raycaster.intersectObject(panes[index].model, false).at(0);
    return hit && { pane: panes[index], hit: hit as HierarchyHit };
  }
}
