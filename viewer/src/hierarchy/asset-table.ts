import type { RemoteFile } from '../download.js';
import type { Runtime } from '../runtime.js';
import { type Head, type Range, STREAM_OFFSET } from './head.js';

/** Downloads and checks an asset. */
type ReadAsset = (asset: number) => Promise<Uint8Array<ArrayBuffer>>;

export async function openAssetTable(file: RemoteFile, runtime: Runtime, head: Head): Promise<ReadAsset> {
  const read = async ({ offset, size }: Range): Promise<Uint8Array<ArrayBuffer>> => {
    // Padded, so that the runtime's checksum of a file that ends early reads no further than the copy.
    const bytes = new Uint8Array(size);
    if (size > 0) bytes.set(await file.read(STREAM_OFFSET + offset, size));
    return bytes;
  };
  const table = runtime.copyIn(await read(head.assetTable));
  return async (asset) => {
    runtime.check(runtime.call.find_asset(table, asset));
    const [offset, size] = runtime.numbers;
    const bytes = await read({ offset, size });
    const address = runtime.copyIn(bytes);
    const status = runtime.call.check_asset(table, asset, address);
    runtime.call.release(address);
    runtime.check(status);
    return bytes;
  };
}
