import type { Counts, Hierarchy } from '../src/index.js';
import { byId, element, formatCount } from './dom.js';

export interface Frame {
  readonly models: readonly Hierarchy[];
  /** On the processor, from the first update to the last draw call. */
  readonly milliseconds: number;
}

type Cell = (frame: Frame) => string;

function total({ models }: Frame, of: (model: Hierarchy) => number): number {
  return models.reduce((sum, model) => sum + of(model), 0);
}

function count(name: Exclude<keyof Counts, 'clear'>): Cell {
  return (frame) => formatCount(total(frame, (model) => model.counts[name]));
}

function megabytes(frame: Frame, name: 'residentBytes' | 'budgetBytes' | 'downloadedBytes'): string {
  const value = total(frame, (model) => model[name]) / 2 ** 20;
  return value.toFixed(value < 100 ? 1 : 0);
}

const SECTIONS: Record<string, Record<string, Cell>> = {
  Frame: {
    Triangles: count('triangles'),
    Clusters: count('clusters'),
    'Draw calls': count('drawCalls'),
    'Occlusion queries': count('occlusionQueries'),
    'CPU time': (frame) => `${frame.milliseconds.toFixed(1)} ms`,
    Resident: (frame) => `${megabytes(frame, 'residentBytes')} / ${megabytes(frame, 'budgetBytes')} MiB`,
    Downloaded: (frame) => `${megabytes(frame, 'downloadedBytes')} MiB`,
  },
  Culled: {
    Instances: count('instancesCulled'),
    Subtrees: count('nodesCulled'),
    'Clusters by sphere': count('culledBySphere'),
    'Clusters by box': count('culledByBox'),
    'Clusters by cone': count('culledByCone'),
    'Clusters by occlusion': count('culledByOcclusion'),
  },
};

/** Builds the table, and returns the function that fills it in. */
export function countsTable(): (frame: Frame) => void {
  const cells: { node: HTMLElement; cell: Cell }[] = [];
  for (const [title, rows] of Object.entries(SECTIONS)) {
    const list = element('dl');
    for (const [label, cell] of Object.entries(rows)) {
      const node = element('dd', '–');
      list.append(element('dt', label), node);
      cells.push({ node, cell });
    }
    byId('counts', HTMLElement).append(element('h2', title), list);
  }
  return (frame) => {
    for (const { node, cell } of cells) node.textContent = cell(frame);
  };
}
