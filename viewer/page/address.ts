// The view, in the part of the address after the #. Points are in the model's own coordinates.
import { Vector3 } from 'three';
import { formatTo } from './dom.js';
import { form } from './settings.js';

type Control = HTMLInputElement | HTMLSelectElement;

export interface SharedView {
  /** Without them, the whole model is shown. */
  readonly eye?: Vector3;
  readonly target?: Vector3;
  readonly points: readonly Vector3[];
}

/** Of the distance to the target: a thousandth of a pixel or so. */
const PRECISION = 1e-6;

/** A frozen cut depends on a camera that has moved on. */
function controls(): Control[] {
  return [...form.querySelectorAll<Control>('[name]:not([name=frozen])')];
}

function valueOf(control: Control): string {
  return control.type === 'checkbox' ? String(Number(control.checked)) : control.value;
}

function setValue(control: Control, value: string): void {
  if (control instanceof HTMLSelectElement) {
    if ([...control.options].some((option) => option.value === value && !option.disabled)) control.value = value;
  } else if (control.type === 'checkbox') control.checked = value === '1';
  else if (Number.isFinite(Number(value))) control.value = value;
}

function parsePoints(texts: string[]): Vector3[] {
  return texts
    .map((text) => text.split(',').map(Number))
    .filter((numbers) => numbers.length === 3 && numbers.every((number) => Math.abs(number) < 1e30))
    .map((numbers) => new Vector3().fromArray(numbers));
}

/** Holds the settings that differ from those that it started with. What it cannot read is left at those. */
export class Address {
  private readonly defaults = new Map(controls().map((control) => [control, valueOf(control)]));
  /** As it was last read or written. */
  private known = '';

  /** Sets the controls too. */
  read(): SharedView {
    this.known = location.hash;
    const words = new URLSearchParams(location.hash.slice(1));
    for (const [control, value] of this.defaults) {
      setValue(control, value);
      setValue(control, words.get(control.name) ?? value);
    }
    const points = (name: string): Vector3[] => parsePoints(words.getAll(name));
    return { eye: points('eye').at(0), target: points('target').at(0), points: points('point') };
  }

  write({ eye, target, points }: SharedView): void {
    // The user has just given another, which is yet to be read.
    if (location.hash !== this.known) return;
    const words = new URLSearchParams();
    if (eye && target) {
      const step = PRECISION * eye.distanceTo(target);
      const text = (point: Vector3): string => [...point].map((value) => formatTo(value, step)).join();
      words.set('eye', text(eye));
      words.set('target', text(target));
    }
    for (const point of points) words.append('point', point.toArray().join());
    for (const [control, value] of this.defaults)
      if (valueOf(control) !== value) words.set(control.name, valueOf(control));
    const hash = words.toString().replaceAll('%2C', ',');
    history.replaceState(null, '', hash ? `#${hash}` : location.pathname + location.search);
    this.known = location.hash;
  }
}
