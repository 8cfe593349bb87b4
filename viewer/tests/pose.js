// Prints, as JSON, each glTF file's triangles as three.js poses them at some times of its first animation.
// usage: pose.js TIME,TIME... FILE...
import { readFileSync } from 'node:fs';
import { AnimationMixer, Vector3 } from 'three';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';

function cornersOf(scene) {
  const corners = [];
  const point = new Vector3();
  scene.updateMatrixWorld(true);
  scene.traverse((mesh) => {
    if (!mesh.isMesh) return;
    for (const index of mesh.geometry.index.array)
      corners.push(...mesh.getVertexPosition(index, point).applyMatrix4(mesh.matrixWorld));
  });
  return corners;
}

const [times, ...paths] = process.argv.slice(2);
const posed = {};
for (const path of paths) {
  const { scene, animations } = await new GLTFLoader().parseAsync(new Uint8Array(readFileSync(path)).buffer, '');
  const mixer = new AnimationMixer(scene);
  mixer.clipAction(animations[0]).play();
  posed[path] = times.split(',').map((time) => {
    mixer.setTime(Number(time));
    return cornersOf(scene);
  });
}
console.log(JSON.stringify(posed));
