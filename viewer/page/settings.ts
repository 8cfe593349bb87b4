import type { ColorBy } from '../src/index.js';
import { byId } from './dom.js';

export interface Settings {
  readonly fly: boolean;
  readonly zUp: boolean;
  readonly colorBy: ColorBy;
  readonly instances: number;
  readonly pixelError: number;
  readonly wireframe: boolean;
  readonly backFaces: boolean;
  readonly frozen: boolean;
  readonly frustum: boolean;
  readonly cone: boolean;
  readonly occlusion: boolean;
}

export const form = byId('settings', HTMLFormElement);

export function field(name: string): HTMLInputElement {
  return form.elements.namedItem(name) as HTMLInputElement;
}

export function readSettings(): Settings {
  const instances = field('instances');
  return {
    fly: field('camera').value === 'fly',
    zUp: field('up').value === 'z',
    colorBy: field('colorBy').value as ColorBy,
    instances: Math.min(Math.max(Math.round(instances.valueAsNumber) || 1, 1), Number(instances.max)),
    pixelError: 2 ** field('pixelError').valueAsNumber,
    wireframe: field('wireframe').checked,
    backFaces: field('backFaces').checked,
    frozen: field('frozen').checked,
    frustum: field('frustum').checked,
    cone: field('cone').checked,
    occlusion: field('occlusion').checked,
  };
}
