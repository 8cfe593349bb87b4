import { type Hierarchy, RAMP } from '../src/index.js';
import { byId, element, formatShort, formatTo, say } from './dom.js';
import type { Pane } from './pane.js';
import { control, FIELD, type Settings } from './settings.js';

interface Legend {
  readonly ends?: readonly [string, string];
  readonly labels?: ReadonlyMap<number, string>;
  readonly note?: string;
}

const NOTES = {
  distance: "In the model's units. The last colour holds all that is farther.",
  error: "How far the drawn detail may be from this file's own finest. It compares no two files.",
};

/** Adds the distance and the fields to the choices of colour. */
export function offerColorings(panes: readonly Pane[]): void {
  const names = new Set(panes.flatMap(({ own }) => own.info.fields.map(({ name }) => name)));
  const options = [...names].map((name) => new Option(name, FIELD + name));
  if (panes.length > 1) {
    const isMeasured = panes.some(({ distance }) => distance);
    const option = new Option(isMeasured ? 'Distance' : 'Distance (needs --distance)', 'distance');
    options.unshift(Object.assign(option, { disabled: !isMeasured }));
  }
  const group = byId('measured', HTMLElement);
  group.append(...options);
  group.hidden = options.length === 0;
  byId('ramp', HTMLElement).style.backgroundImage = `linear-gradient(to right, ${RAMP.join()})`;
}

/** Gives all the models one scale, so that equal colours are equal values. */
function shareScale(models: readonly Hierarchy[], settings: Settings, least: number, most: number): Legend['ends'] {
  const low = Number.isNaN(settings.low) ? least : settings.low;
  const high = Number.isNaN(settings.high) ? most : settings.high;
  for (const model of models) model.fieldRange = [low, high];
  const text = (value: number): string => formatTo(value, Math.abs(high - low) / 1000);
  control('low').placeholder = text(least);
  control('high').placeholder = text(most);
  return [text(low), text(high)];
}

function fieldLegend(models: readonly Hierarchy[], settings: Settings): Legend {
  const values = models.map((model) => model.fieldValues);
  const labels = new Map(values.flatMap((each) => each.labels).sort((a, b) => a[0] - b[0]));
  const low = Math.min(...values.map((each) => each.low));
  const high = Math.max(...values.map((each) => each.high));
  const note = values.some(({ more }) => more) ? 'There are more labels than these.' : 'Of the detail loaded so far.';
  if (low <= high) return { labels, note, ends: shareScale(models, settings, low, high) };
  return { labels, note: labels.size > 0 ? note : 'No value is finite.' };
}

function legendFor(panes: readonly Pane[], settings: Settings): Legend {
  const models = panes.map(({ model }) => model).filter((model) => model.field !== undefined);
  switch (settings.colorBy) {
    case 'level':
      return { ends: ['finest', 'coarsest'] };
    case 'error':
      return { ends: ['0', `${formatShort(settings.pixelError)} px`], note: NOTES.error };
    case 'distance': {
      const scale = Math.max(...panes.map(({ distance }) => distance?.scale ?? 0));
      return { ends: shareScale(models, settings, 0, scale), note: NOTES.distance };
    }
    default:
      return settings.field === undefined ? {} : fieldLegend(models, settings);
  }
}

/** Call before drawing: it also sets the models' scale. */
export function showLegend(panes: readonly Pane[], settings: Settings): void {
  const { ends, labels = new Map<number, string>(), note = '' } = legendFor(panes, settings);
  byId('legend', HTMLElement).hidden = !ends && !note;
  byId('ramp', HTMLElement).hidden = !ends;
  byId('range', HTMLElement).hidden = !ends || (settings.field === undefined && settings.colorBy !== 'distance');
  say('legend-low', ends?.[0] ?? '');
  say('legend-high', ends?.[1] ?? '');
  say('legend-note', note);
  const items = [...labels].map(([label, color]) => {
    const item = element('li', String(label));
    item.style.borderColor = color;
    return item;
  });
  byId('labels', HTMLElement).replaceChildren(...items);
}
