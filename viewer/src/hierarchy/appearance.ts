import { type Material, type Texture, Vector3 } from 'three';
import { disposeWithTextures } from '../chain/model.js';
import type { RemoteFile } from '../download.js';
import type { Runtime } from '../runtime.js';
import { openAssetTable } from './asset-table.js';
import type { Head } from './head.js';
import type { ImageDecoder } from './images.js';
import { Jobs } from './jobs.js';
import {
  type Description,
  fillSlot,
  fillSlotWithMap,
  parseMaterials,
  type Slot,
  withMapsAsImages,
} from './materials.js';

function unescapeUri(uri: string): string {
  try {
    return decodeURIComponent(uri);
  } catch {
    return uri;
  }
}

/** What a hierarchy keeps after its pages: the description, and then each image that a material uses. */
export class Appearance {
  readonly jobs: Jobs;
  /** By label. It is empty until the description has arrived; their textures follow one by one. */
  materials: readonly Material[] = [];
  /** Of those that have arrived. */
  imageCount = 0;
  readonly offset = new Vector3();
  private disposed = false;

  constructor(
    private readonly file: RemoteFile,
    private readonly runtime: Runtime,
    private readonly head: Head,
    private readonly decoder: ImageDecoder,
    private readonly maps: readonly Texture[],
    onChange: () => void,
  ) {
    this.jobs = new Jobs(onChange);
  }

  /** Resolves when pages can be drawn. Atlases need their materials from the first picture on. */
  async open(): Promise<void> {
    if (this.maps.length > 0) await this.describe();
    else if (this.head.assetCount > 0) this.jobs.add('the materials', () => this.describe());
  }

  dispose(): void {
    this.disposed = true;
    this.jobs.close();
    this.materials.forEach(disposeWithTextures);
  }

  private async describe(): Promise<void> {
    const readAsset = await openAssetTable(this.file, this.runtime, this.head);
    const description = JSON.parse(new TextDecoder().decode(await readAsset(0))) as Description;
    this.offset.fromArray(description.offset ?? [0, 0, 0]);
    const { materials, slots } = await parseMaterials(withMapsAsImages(description, this.maps.length));
    const firstMap = description.images?.length ?? 0;
    for (const slot of slots) if (slot.image >= firstMap) fillSlotWithMap(slot, this.maps[slot.image - firstMap]);
    this.materials = materials;
    description.images?.forEach(({ name, uri, mimeType }, image) => {
      const own = slots.filter((slot) => slot.image === image);
      if (own.length > 0)
        this.jobs.add(name ?? (uri && unescapeUri(uri)) ?? `image ${image}`, async () =>
          this.fill(own, await readAsset(1 + image), mimeType),
        );
    });
  }

  private async fill(slots: readonly Slot[], bytes: Uint8Array<ArrayBuffer>, type?: string): Promise<void> {
    const image = await this.decoder.decode(bytes, type);
    for (const slot of slots) fillSlot(slot, image);
    this.imageCount++;
    if (this.disposed) this.dispose();
  }
}
