import type { Vector2 } from 'three';
import type { Runtime } from '../runtime.js';

/** Something that a hierarchy can be coloured by. */
export interface Field {
  readonly name: string;
  readonly kind: 'scalar' | 'label';
  /** The first of its attributes in the file. With several, it is their length as a vector. */
  readonly attribute: number;
  readonly components: number;
}

export interface FieldValues {
  /** Of a scalar. `low` is above `high` where no value is finite. */
  readonly low: number;
  readonly high: number;
  /** Each label with its colour as CSS writes it, in rising order. `more` tells that they are too many to list. */
  readonly labels: readonly (readonly [number, string])[];
  readonly more: boolean;
}

// As in include/whittle/cut.h.
const KINDS: Partial<Record<number, Field['kind']>> = { 4: 'scalar', 5: 'label', 6: 'label' };

/** A vector is stored as the scalars NAME_0, NAME_1 and so on. */
function vectorsAmong(fields: readonly Field[]): Field[] {
  return fields.flatMap((first, index) => {
    const name = first.name.replace(/_0$/, '');
    const isComponent = (field: Field | undefined, k: number): boolean =>
      field?.kind === 'scalar' && field.name === `${name}_${k}` && field.attribute === first.attribute + k;
    let components = 0;
    while (isComponent(fields.at(index + components), components)) components++;
    return components > 1 ? [{ ...first, name: `|${name}|`, components }] : [];
  });
}

export function listFields(runtime: Runtime, attributeCount: number): Field[] {
  const fields: Field[] = [];
  for (let attribute = 0; attribute < attributeCount; attribute++) {
    runtime.call.describe_attribute(attribute);
    const kind = KINDS[runtime.numbers[0]];
    if (kind) fields.push({ name: runtime.textAt(runtime.numbers[1]), kind, attribute, components: 1 });
  }
  return [...fields, ...vectorsAmong(fields)];
}

/** The field whose values the pool holds in place of the vertices' colours; see wasm/field.h. */
export class ShownField {
  field: Field | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly fields: readonly Field[],
    private readonly decodeAgain: () => void,
  ) {}

  show(name: string | undefined): void {
    const field = this.fields.find((known) => known.name === name);
    if (name !== undefined && !field) throw new RangeError(`there is no field "${name}"`);
    if (field === this.field) return;
    this.field = field;
    this.runtime.call.show_field(field?.attribute ?? 0, field?.components ?? 0);
    this.decodeAgain();
  }

  values(): FieldValues {
    const { runtime } = this;
    runtime.call.describe_values();
    const [, low, high, count, most] = runtime.numbers;
    const labels = Array.from({ length: Math.min(count, most) }, (_, index): [number, string] => {
      runtime.call.describe_label(index);
      const [label, color] = runtime.numbers;
      return [label, `rgb(${color & 255}, ${(color >> 8) & 255}, ${(color >> 16) & 255})`];
    });
    return { low, high, labels: labels.sort((a, b) => a[0] - b[0]), more: count > most };
  }

  /** Sets the shader's uniform, so that the ramp spans `range`, or else the values. */
  placeRamp(range: readonly [number, number] | undefined, uniform: Vector2): void {
    this.runtime.call.describe_values();
    const { numbers } = this.runtime;
    const low = range ? range[0] : numbers[1];
    const scale = 1 / ((range ? range[1] : numbers[2]) - low);
    uniform.set(low - numbers[0], Number.isFinite(scale) ? scale : 0);
  }
}
