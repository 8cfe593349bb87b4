// The current meshoptimizer's simplifyWithUpdate, which also moves the vertices. Usage: IN.ply OUT.ply TRIANGLES
// It reads and writes the plain PLY of programs/arrays.h. It is WebAssembly, so only its error is compared.
import { readFileSync, writeFileSync } from 'node:fs';
import { MeshoptSimplifier } from 'meshoptimizer/simplifier';

const FACE_BYTES = 13;
const END = 'end_header\n';

function load(path) {
  const file = readFileSync(path);
  const start = file.indexOf(END) + END.length;
  const count = (element) => Number(file.toString('latin1', 0, start).match(`\nelement ${element} (\\d+)`)[1]);
  const positions = new Float32Array(3 * count('vertex'));
  const indices = new Uint32Array(3 * count('face'));
  const faces = start + file.copy(Buffer.from(positions.buffer), 0, start);
  for (let corner = 0; corner < indices.length; corner++)
    indices[corner] = file.readUInt32LE(faces + FACE_BYTES * Math.floor(corner / 3) + 1 + 4 * (corner % 3));
  return { positions, indices };
}

/** The unused vertices stay; whittle ignores them. */
function save(path, positions, indices) {
  const header =
    `ply\nformat binary_little_endian 1.0\nelement vertex ${positions.length / 3}\n` +
    `property float x\nproperty float y\nproperty float z\nelement face ${indices.length / 3}\n` +
    `property list uchar int vertex_indices\n${END}`;
  const faces = Buffer.alloc((indices.length / 3) * FACE_BYTES, 3);
  indices.forEach((index, corner) =>
    faces.writeUInt32LE(index, FACE_BYTES * Math.floor(corner / 3) + 1 + 4 * (corner % 3)));
  writeFileSync(path, Buffer.concat([Buffer.from(header), Buffer.from(positions.buffer), faces]));
}

const [input, output, triangles] = process.argv.slice(2);
const { positions, indices } = load(input);
await MeshoptSimplifier.ready;
const [kept] = MeshoptSimplifier.simplifyWithUpdate(
  indices, positions, 3, new Float32Array(), 0, [], null, 3 * Number(triangles), Infinity);
save(output, positions, indices.subarray(0, kept));
