/** A cell's side in texels: WHITTLE_CUT_ATLAS_STEP. */
export const CELL = 32;

/** A rectangle, in cells. It takes all those that it reaches into. */
export interface Patch {
  readonly x: number;
  readonly y: number;
  readonly width: number;
  readonly height: number;
}

export function areaOf({ width, height }: Patch): number {
  return Math.ceil(width) * Math.ceil(height);
}

/** Some rows of a grid, whose rectangles are given to owners. */
export class Cells<Owner> {
  readonly count: number;
  private readonly owners: (Owner | undefined)[];

  constructor(
    private readonly columns: number,
    private readonly firstRow: number,
    private readonly endRow: number,
  ) {
    this.count = columns * (endRow - firstRow);
    this.owners = new Array<Owner | undefined>(columns * endRow).fill(undefined);
  }

  /** The first rectangle, by rows, whose cells are free or have owners that may give way. */
  find(width: number, height: number, givesWay: (owner: Owner) => boolean): Patch | undefined {
    const { columns, owners } = this;
    // For each column, how many usable cells end in this row.
    const heights = new Uint32Array(columns);
    for (let row = this.firstRow; row < this.endRow; row++)
      for (let column = 0, run = 0; column < columns; column++) {
        const owner = owners[row * columns + column];
        heights[column] = owner === undefined || givesWay(owner) ? heights[column] + 1 : 0;
        run = heights[column] >= height ? run + 1 : 0;
        if (run >= width) return { x: column + 1 - run, y: row + 1 - Math.ceil(height), width, height };
      }
    return undefined;
  }

  ownersOf(patch: Patch): Set<Owner> {
    const owners = this.rowsOf(patch).flatMap(([first, end]) => this.owners.slice(first, end));
    return new Set(owners.filter((owner) => owner !== undefined));
  }

  give(patch: Patch, owner: Owner | undefined): void {
    for (const [first, end] of this.rowsOf(patch)) this.owners.fill(owner, first, end);
  }

  private rowsOf({ x, y, width, height }: Patch): [number, number][] {
    return Array.from({ length: Math.ceil(height) }, (_, row) => {
      const first = (y + row) * this.columns + x;
      return [first, first + Math.ceil(width)];
    });
  }
}
