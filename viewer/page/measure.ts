import {
  BufferGeometry,
  Group,
  Line,
  LineBasicMaterial,
  type Matrix4,
  Points,
  PointsMaterial,
  type Vector3,
} from 'three';
import type { Hierarchy } from '../src/index.js';
import { byId, element, formatTo } from './dom.js';

export interface Mark {
  readonly model: Hierarchy;
  readonly modelPoint: Vector3;
  readonly instanceId: number;
  /** The name of the field that was shown, and its value there. */
  readonly reading?: readonly [string, number];
}

const COLOR = 0xff3df0;
/** Drawn last, and through the model. */
const ON_TOP = { depthTest: false, transparent: true };

function inputPoint({ model, modelPoint }: Mark): Vector3 {
  return modelPoint.clone().add(model.offset);
}

/** Up to two points of the surface, with their coordinates in the input and the distance between them. */
export class Measure {
  /** Each pane borrows it in turn. */
  readonly markers = new Group();
  marks: readonly Mark[] = [];
  private readonly dots = new Points(
    new BufferGeometry(),
    new PointsMaterial({ ...ON_TOP, color: COLOR, size: 8, sizeAttenuation: false }),
  );
  private readonly line = new Line(new BufferGeometry(), new LineBasicMaterial({ ...ON_TOP, color: COLOR }));
  private readonly list = byId('measures', HTMLElement);
  private shown = '';

  constructor() {
    this.markers.add(this.line, this.dots);
  }

  /** A third starts anew. */
  add(mark: Mark): void {
    this.marks = this.marks.length < 2 ? [...this.marks, mark] : [mark];
  }

  /** Call when the marks or the placements have changed. */
  place(placements: readonly Matrix4[]): void {
    const points = this.marks.map(({ modelPoint, instanceId }) =>
      modelPoint.clone().applyMatrix4(placements.at(instanceId) ?? placements[0]),
    );
    this.markers.visible = points.length > 0;
    if (points.length === 0) return;
    // Floats hold only the step between them.
    this.markers.position.copy(points[0]);
    this.dots.geometry.dispose();
    this.dots.geometry = this.line.geometry = new BufferGeometry().setFromPoints(
      points.map((point) => point.sub(this.markers.position)),
    );
  }

  show(measuring: boolean): void {
    const rows = this.rows();
    this.list.hidden = !measuring;
    if (rows.join() === this.shown) return;
    this.shown = rows.join();
    this.list.replaceChildren(...rows.flatMap(([name, value]) => [element('dt', name), element('dd', value)]));
  }

  private rows(): [string, string][] {
    const { marks } = this;
    const step = Math.max(...marks.map(({ model }) => model.info.grid));
    const text = (...values: number[]): string => values.map((value) => formatTo(value, step)).join(', ');
    const rows = marks.flatMap((mark, i): [string, string][] => {
      const point: [string, string] = [`Point ${i + 1}`, text(...inputPoint(mark))];
      return mark.reading ? [point, [mark.reading[0], formatValue(mark.reading[1])]] : [point];
    });
    if (marks.length < 2) return [...rows, [`Point ${marks.length + 1}`, 'click the surface']];
    const difference = inputPoint(marks[1]).sub(inputPoint(marks[0]));
    return [...rows, ['Difference', text(...difference)], ['Distance', text(difference.length())]];
  }
}

/** Six digits, but all of a whole part, as times and labels have long ones. */
function formatValue(value: number): string {
  return Number.isFinite(value) ? formatTo(value, Math.min(Math.abs(value) / 1e5, 0.001) || 1) : 'none';
}
