// Occlusion culling with queries, after Mattausch, Bittner and Wimmer, "CHC++: coherent hierarchical culling
// revisited", 2008. Drawn pages are tested singly, a few in each frame. Hidden ones are all tested in every round,
// many to a query, so that what comes into view is soon drawn again.
import { Box3, type Camera, type Matrix4, Vector3, Vector4, type WebGLRenderer } from 'three';
import type { Viewpoint } from '../viewpoint.js';
import { BOX_FLOATS, MOST_BOXES, Probes } from './probes.js';

const SINGLE_QUERIES = 32;
const BATCH_QUERIES = 16;
/** A verdict lapses when the eye has moved by this part of its distance, so a jump hides nothing wrongly. */
const TRUSTED_MOVE = 0.02;

/** One page of one instance. */
interface Unit {
  key: number;
  /** Relative to the eye. */
  readonly corners: Float32Array;
  hidden: boolean;
  /** The picture that it was last tested in, and the eye of that picture. */
  testedIn: number;
  readonly testedFrom: Vector3;
  listedIn: number;
}

const grown = new Box3();
const corner = new Vector3();
const clip = new Vector4();

export class Occlusion {
  readonly probes: Probes;
  /** Set when a verdict has changed what should be drawn. The caller clears it. */
  changed = false;

  private readonly units = new Map<number, Unit>();
  private readonly spare: Unit[] = [];
  private readonly listed: Unit[] = [];
  private listedCount = 0;
  private listing = 0;
  private hiddenCount = 0;
  /** Counts the changes of view or cut. */
  private picture = 0;
  private cursor = 0;
  private readonly inRound: Unit[] = [];
  private readonly keysInRound: number[] = [];
  private roundPicture = 0;
  private readonly roundEye = new Vector3();

  constructor(
    renderer: WebGLRenderer,
    private readonly viewpoint: Viewpoint,
  ) {
    this.probes = new Probes(renderer);
  }

  /** Whether a unit has no verdict for the present picture. */
  get unfinished(): boolean {
    for (let i = 0; i < this.listedCount; i++) if (this.listed[i].testedIn !== this.picture) return true;
    return false;
  }

  /** Starts a cut. `newPicture` is false if only verdicts have changed since the last one. */
  begin(newPicture: boolean): void {
    if (newPicture) this.picture++;
    this.listing++;
    this.listedCount = this.hiddenCount = 0;
    this.changed = false;
  }

  /** Lists a unit of the cut, and tells whether to leave it out. */
  hides(key: number, box: Box3, modelToObject: Matrix4): boolean {
    const unit = this.units.get(key) ?? this.newUnit(key);
    const distance = this.place(unit, box, modelToObject);
    const testable = distance > 0;
    unit.hidden &&=
      testable &&
      this.hiddenCount < MOST_BOXES - SINGLE_QUERIES &&
      unit.testedFrom.distanceTo(this.viewpoint.eye) < TRUSTED_MOVE * distance;
    unit.listedIn = this.listing;
    if (testable) this.listed[this.listedCount++] = unit;
    if (unit.hidden) this.hiddenCount++;
    return unit.hidden;
  }

  end(): void {
    this.units.forEach(this.dropIfUnlisted);
  }

  /** Takes the last round's answers, if they have come. */
  collect(): void {
    const { probes } = this;
    if (!probes.asked || !probes.answered) return;
    for (let i = 0; i < probes.probeCount; i++) {
      const probe = probes.probes[i];
      const hidden = !probes.showed(probe);
      // A batch that shows does not tell which of its boxes did, so each is drawn and then tested singly.
      const certain = hidden || probe.endBox - probe.firstBox === 1;
      for (let box = probe.firstBox; box < probe.endBox; box++) {
        const unit = this.inRound[box];
        if (unit.key !== this.keysInRound[box]) continue;
        this.changed ||= unit.hidden !== hidden;
        unit.hidden = hidden;
        unit.testedIn = certain ? this.roundPicture : -1;
        unit.testedFrom.copy(this.roundEye);
      }
    }
    probes.reset();
  }

  /** Prepares a round for the coming render, unless one is under way. Returns its number of queries. */
  ask(camera: Camera): number {
    const { probes, listed, listedCount } = this;
    if (probes.asked) return 0;
    probes.reset();
    let boxes = 0;
    for (let i = 0; i < listedCount; i++) if (listed[i].hidden) this.enter(listed[i], boxes++);
    const batch = Math.ceil(boxes / BATCH_QUERIES);
    for (let first = 0; first < boxes; first += batch) probes.addProbe(first, Math.min(first + batch, boxes));

    for (let seen = 0, end = boxes + SINGLE_QUERIES; seen < listedCount && boxes < end; seen++) {
      const unit = listed[(this.cursor = (this.cursor + 1) % listedCount)];
      if (unit.hidden || unit.testedIn === this.picture) continue;
      this.enter(unit, boxes);
      probes.addProbe(boxes, ++boxes);
    }
    this.roundPicture = this.picture;
    this.roundEye.copy(this.viewpoint.eye);
    probes.position.copy(this.viewpoint.eye);
    probes.arm(camera);
    return probes.probeCount;
  }

  /** Drops all verdicts. */
  forget(): void {
    this.begin(true);
    this.end();
    this.probes.reset();
  }

  private enter(unit: Unit, box: number): void {
    this.probes.corners.set(unit.corners, BOX_FLOATS * box);
    this.inRound[box] = unit;
    this.keysInRound[box] = unit.key;
  }

  /** Returns the distance from the eye, or 0 for a box that is partly out of view, where a query sees only some of it. */
  private place(unit: Unit, box: Box3, modelToObject: Matrix4): number {
    const { eye, eyeRelativeToClip, perspective, pixelsPerUnit } = this.viewpoint;
    const distance = box.getCenter(corner).applyMatrix4(modelToObject).distanceTo(eye);
    // By a pixel, or a thin box could slip between the samples that its contents cover.
    grown.copy(box).expandByScalar((perspective ? distance : 1) / pixelsPerUnit / modelToObject.getMaxScaleOnAxis());
    for (let i = 0; i < 8; i++) {
      corner.set(
        (i & 1 ? grown.max : grown.min).x,
        (i & 2 ? grown.max : grown.min).y,
        (i & 4 ? grown.max : grown.min).z,
      );
      corner
        .applyMatrix4(modelToObject)
        .sub(eye)
        .toArray(unit.corners, 3 * i);
      clip.set(corner.x, corner.y, corner.z, 1).applyMatrix4(eyeRelativeToClip);
      if (!(Math.abs(clip.x) < clip.w && Math.abs(clip.y) < clip.w && clip.z < clip.w && clip.z > 0)) return 0;
    }
    return distance;
  }

  private newUnit(key: number): Unit {
    const unit = this.spare.pop() ?? {
      key,
      corners: new Float32Array(BOX_FLOATS),
      hidden: false,
      testedIn: -1,
      testedFrom: new Vector3(),
      listedIn: -1,
    };
    unit.key = key;
    unit.hidden = false;
    unit.testedIn = -1;
    this.units.set(key, unit);
    return unit;
  }

  private readonly dropIfUnlisted = (unit: Unit): void => {
    if (unit.listedIn === this.listing) return;
    this.units.delete(unit.key);
    unit.key = -1;
    this.spare.push(unit);
  };
}
