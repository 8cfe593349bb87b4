import { CompressedTexture, type Loader, type Material, MeshStandardMaterial, Texture } from 'three';
import { GLTFLoader, type GLTFLoaderPlugin, type GLTFParser } from 'three/addons/loaders/GLTFLoader.js';
import { PermanentError } from '../download.js';

interface TextureEntry {
  source?: number;
  extensions?: Record<string, { source?: number }>;
}

/** The stream's first asset. Of glTF's arrays, this has what is read here. */
export interface Description {
  images?: { name?: string; uri?: string; mimeType?: string }[];
  textures?: TextureEntry[];
  materials?: unknown[];
  /** The first materials again, with textures whose numbers are those of the atlases' maps. */
  baked_materials?: unknown[];
  offset?: number[];
}

/** A material's place for an image. The pattern has the sampler, the transform and the colour space. */
export interface Slot {
  readonly material: Material;
  readonly name: string;
  readonly pattern: Texture;
  readonly image: number;
}

/** Gives GLTFLoader empty textures that know their image's number. So a file cannot make the page fetch anything. */
function emptyTextures(parser: GLTFParser, { textures, images }: Description): GLTFLoaderPlugin {
  const load = (image: string, onLoad: (texture: Texture) => void): void =>
    onLoad(Object.assign(new Texture(), { userData: { image: Number(image) } }));
  return {
    name: 'whittle_empty_textures',
    loadTexture(index) {
      const { source, extensions = {} } = textures?.[index] ?? {};
      const image = source ?? Object.values(extensions).find((other) => 'source' in other)?.source;
      if (image === undefined || !images?.[image]) return Promise.resolve(null as unknown as Texture);
      return parser.loadTextureImage(index, image, { load } as unknown as Loader);
    },
  };
}

function texturesOf(material: Material): [string, Texture][] {
  return Object.entries(material).filter((entry): entry is [string, Texture] => entry[1] instanceof Texture);
}

function setTexture(material: Material, name: string, texture: Texture | null): void {
  Object.assign(material, { [name]: texture, needsUpdate: true });
}

function takeSlots(material: Material): Slot[] {
  const slots = texturesOf(material).map(([name, pattern]) => {
    setTexture(material, name, null);
    return { material, name, pattern, image: pattern.userData.image as number };
  });
  material.userData.expectsMap = slots.some(({ name }) => name === 'map');
  // As GLTFLoader does for a mesh without tangents.
  if (material instanceof MeshStandardMaterial) material.normalScale.y *= -1;
  return slots;
}

/** Whether it has a colour map, or will have. */
export function expectsMap(material: Material): boolean {
  return material.userData.expectsMap === true;
}

/** As plain glTF, in which the maps are further images, after the file's own. */
export function withMapsAsImages(description: Description, mapCount: number): Description {
  const { images = [], textures = [], materials = [], baked_materials: baked = [] } = description;
  const maps = Array.from({ length: mapCount }, (_, map) => map);
  const renumber = (key: string, value: unknown): unknown =>
    key === 'index' && typeof value === 'number' ? textures.length + value : value;
  return {
    ...description,
    images: [...images, ...maps.map(() => ({}))],
    textures: [...textures, ...maps.map((map) => ({ source: images.length + map }))],
    materials: [...(JSON.parse(JSON.stringify(baked), renumber) as unknown[]), ...materials.slice(baked.length)],
  };
}

/** The materials by label, without their textures, and the places for those. */
export async function parseMaterials(description: Description): Promise<{ materials: Material[]; slots: Slot[] }> {
  const document = {
    ...description,
    images: description.images?.map((_, number) => ({ uri: String(number) })),
    textures: description.textures?.map((texture) => ({ ...texture, extensions: undefined })),
    buffers: [],
    asset: { version: '2.0' },
    extensionsUsed: ['KHR_materials_unlit', 'KHR_texture_transform'],
  };
  try {
    const loader = new GLTFLoader().register((parser) => emptyTextures(parser, description));
    const { parser } = await loader.parseAsync(JSON.stringify(document), '');
    const materials = (await parser.getDependencies('material')) as Material[];
    return { materials, slots: materials.flatMap(takeSlots) };
  } catch (cause) {
    throw new PermanentError('they are not valid glTF', { cause });
  }
}

/** The slots' textures share the image, and so its copy on the GPU. */
export function fillSlot({ material, name, pattern }: Slot, image: Texture): void {
  const { wrapS, wrapT, magFilter, minFilter, generateMipmaps, colorSpace, matrixAutoUpdate, rotation } = pattern;
  const texture = Object.assign(image.clone(), { wrapS, wrapT, magFilter, colorSpace, matrixAutoUpdate, rotation });
  // A compressed image has the levels that its file brought.
  if (!(image instanceof CompressedTexture)) Object.assign(texture, { minFilter, generateMipmaps });
  texture.flipY = false;
  texture.offset.copy(pattern.offset);
  texture.repeat.copy(pattern.repeat);
  texture.matrix.copy(pattern.matrix);
  setTexture(material, name, texture);
}

/** All slots of a map show the one texture. */
export function fillSlotWithMap({ material, name, pattern }: Slot, map: Texture): void {
  setTexture(material, name, Object.assign(map, { colorSpace: pattern.colorSpace }));
}

/** Gives a clone the textures that it lacks. */
export function shareTextures(original: Material, clone: Material): void {
  for (const [name, texture] of texturesOf(original)) if (!Reflect.get(clone, name)) setTexture(clone, name, texture);
}
