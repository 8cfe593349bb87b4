import type { Lighting } from '../src/index.js';
import { byId } from './dom.js';
import type { UpAxis } from './scatter.js';

/** Starts the value of `colorBy` for a field, whose name follows. */
export const FIELD = 'field:';

export interface Settings {
  readonly fly: boolean;
  readonly up: UpAxis;
  /** One of the module's, or `distance`, or a field. */
  readonly colorBy: string;
  readonly field: string | undefined;
  /** The ends of the scale; NaN for those left to the values. */
  readonly low: number;
  readonly high: number;
  readonly lighting: Lighting;
  readonly instances: number;
  readonly pixelError: number;
  readonly measure: boolean;
  readonly wireframe: boolean;
  readonly backFaces: boolean;
  readonly frozen: boolean;
  readonly frustum: boolean;
  readonly cone: boolean;
  readonly occlusion: boolean;
}

export const form = byId('settings', HTMLFormElement);

export function control(name: string): HTMLInputElement {
  return form.elements.namedItem(name) as HTMLInputElement;
}

export function readSettings(): Settings {
  const instances = control('instances');
  const colorBy = control('colorBy').value;
  return {
    fly: control('camera').value === 'fly',
    up: control('up').value as UpAxis,
    colorBy,
    field: colorBy.startsWith(FIELD) ? colorBy.slice(FIELD.length) : undefined,
    low: control('low').valueAsNumber,
    high: control('high').valueAsNumber,
    lighting: control('lighting').value as Lighting,
    instances: Math.min(Math.max(Math.round(instances.valueAsNumber) || 1, 1), Number(instances.max)),
    pixelError: 2 ** control('pixelError').valueAsNumber,
    measure: control('measure').checked,
    wireframe: control('wireframe').checked,
    backFaces: control('backFaces').checked,
    frozen: control('frozen').checked,
    frustum: control('frustum').checked,
    cone: control('cone').checked,
    occlusion: control('occlusion').checked,
  };
}
