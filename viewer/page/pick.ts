import {
  type Camera,
  DepthTexture,
  Mesh,
  NoBlending,
  PlaneGeometry,
  type Scene,
  ShaderMaterial,
  Vector3,
  type WebGLRenderer,
  WebGLRenderTarget,
  Matrix4,
} from 'three';

const depthTexture = new DepthTexture(1, 1);
const drawn = new WebGLRenderTarget(1, 1, { depthTexture });
const packed = new WebGLRenderTarget(1, 1);

// WebGL cannot read depth back, so a second pass writes its bits as a colour.
const packer = new Mesh(
  new PlaneGeometry(2, 2),
  new ShaderMaterial({
    blending: NoBlending,
    uniforms: { depth: { value: depthTexture } },
    vertexShader: 'void main() { gl_Position = vec4(position, 1.0); }',
    fragmentShader: `
      uniform sampler2D depth;
      void main() {
        uvec4 bits = uvec4(floatBitsToUint(texelFetch(depth, ivec2(0), 0).r));
        gl_FragColor = vec4(bits >> uvec4(0, 8, 16, 24) & 255u) / 255.0;
      }`,
  }),
);
packer.frustumCulled = false;

/** The point of the surface that is drawn at (x, y), which run from -1 to 1. */
export function pick(renderer: WebGLRenderer, scene: Scene, camera: Camera, x: number, y: number): Vector3 | undefined {
  const shifted = camera.clone();
  shifted.projectionMatrix.premultiply(new Matrix4().makeTranslation(-x, -y, 0));
  renderer.setRenderTarget(drawn);
  renderer.render(scene, shifted);
  renderer.setRenderTarget(packed);
  renderer.render(packer, camera);
  const bytes = new Uint8Array(4);
  renderer.readRenderTargetPixels(packed, 0, 0, 1, 1, bytes);
  renderer.setRenderTarget(null);
  const depth = new Float32Array(bytes.buffer)[0];
  return depth < 1 ? new Vector3(x, y, 2 * depth - 1).unproject(camera) : undefined;
}
