import { messageOf, request, retried } from '../src/download.js';

/** A hierarchy of the first model, whose field `error` is its distance to another, and `whittle compare`'s figures. */
export interface Distance {
  readonly url: string;
  readonly scale: number;
  readonly mean: number;
  readonly max: number;
}

/** An entry of models.json, which `whittle view` writes. */
export interface Listed {
  readonly name: string;
  readonly url: string;
  readonly distance?: Distance;
}

export async function listModels(): Promise<Listed[]> {
  const read = (response: Response): Promise<Listed[]> => response.json() as Promise<Listed[]>;
  try {
    // A new export keeps the files' names, so a cached list would name the wrong models.
    return await retried(() => request('models.json', read, { cache: 'no-store' }));
  } catch (error) {
    throw new Error(`models.json: ${messageOf(error)}`, { cause: error });
  }
}
