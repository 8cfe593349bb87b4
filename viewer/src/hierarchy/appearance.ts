import { type Material, Vector3 } from 'three';
import { disposeWithTextures } from '../chain/model.js';
import type { RemoteFile } from '../download.js';
import type { Runtime } from '../runtime.js';
import { openAssetTable, type ReadAsset } from './asset-table.js';
import type { Head } from './head.js';
import type { ImageDecoder } from './images.js';
import { Jobs } from './jobs.js';
import { type Description, fillSlot, parseMaterials, type Slot } from './materials.js';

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
    file: RemoteFile,
    runtime: Runtime,
    head: Head,
    private readonly decoder: ImageDecoder,
    onChange: () => void,
  ) {
    this.jobs = new Jobs(onChange);
    if (head.assetCount > 0)
      this.jobs.add('the materials', async () => this.describe(await openAssetTable(file, runtime, head)));
  }

  dispose(): void {
    this.disposed = true;
    this.jobs.close();
    this.materials.forEach(disposeWithTextures);
  }

  private async describe(readAsset: ReadAsset): Promise<void> {
    const description = JSON.parse(new TextDecoder().decode(await readAsset(0))) as Description;
    this.offset.fromArray(description.offset ?? [0, 0, 0]);
    const { materials, slots } = await parseMaterials(description);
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
