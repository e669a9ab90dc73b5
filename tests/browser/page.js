// The browser side of the viewer: a stock three.js scene with a sun, a uniform sky and no tone mapping.
import * as THREE from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

/** Linear colours. With the sun at `SUN_ELEVATION`, level snow has a luminance of about 0.6. */
const SKY_COLOUR = new THREE.Color(0.25, 0.33, 0.48);
const SUN_COLOUR = new THREE.Color(1, 0.95, 0.86);
const SUN_INTENSITY = 2.5;
/** The direction of the sun in degrees. Its azimuth is relative to the camera's. */
const SUN_AZIMUTH = 70;
const SUN_ELEVATION = 24;
const SHADOW_MAP_SIZE = 2048;
/** The distance to the camera, in diagonals of the model's bounds, and its focal length in millimetres. */
const CAMERA_DISTANCE = 1.7;
const FOCAL_LENGTH = 50;

const renderer = new THREE.WebGLRenderer({ alpha: true, antialias: true });
renderer.shadowMap.enabled = true;
const environment = new THREE.PMREMGenerator(renderer).fromScene(
  Object.assign(new THREE.Scene(), { background: SKY_COLOUR }), 0, 0.1, 100, { size: 16 },
).texture;
/** The loaded glTF and the bounds of its rest pose. */
let model;

function computeDirection(azimuth, elevation) {
  return new THREE.Vector3().setFromSphericalCoords(1, ...[90 - elevation, azimuth].map(THREE.MathUtils.degToRad));
}

function createSun(azimuth, { center, radius }) {
  const sun = new THREE.DirectionalLight(SUN_COLOUR, SUN_INTENSITY);
  sun.position.copy(center).addScaledVector(computeDirection(azimuth, SUN_ELEVATION), radius);
  sun.target.position.copy(center);
  sun.castShadow = true;
  sun.shadow.mapSize.setScalar(SHADOW_MAP_SIZE);
  // An offset of four texels avoids self-shadowing.
  sun.shadow.normalBias = (8 * radius) / SHADOW_MAP_SIZE;
  Object.assign(sun.shadow.camera, { left: -radius, right: radius, bottom: -radius, top: radius, near: 0, far: 2 * radius });
  return sun;
}

globalThis.loadModel = async (url) => {
  const gltf = await new GLTFLoader().loadAsync(url);
  const materials = new Set();
  gltf.scene.traverse((object) => {
    if (!object.isMesh) return;
    object.castShadow = object.receiveShadow = true;
    materials.add(object.material);
  });
  model = { gltf, bounds: new THREE.Box3().setFromObject(gltf.scene) };
  return {
    animations: gltf.animations.map(({ name, duration }) => ({ name, duration })),
    materials: Array.from(materials, ({ name, sheen, clearcoat, alphaTest, normalMap }) => (
      { name, sheen, clearcoat, alphaTest, hasNormalMap: normalMap !== null }
    )),
  };
};

globalThis.renderModel = ({ width, height, azimuth, elevation, zoom, target, time, hiddenMaterials, hasBackground }) => {
  const { gltf, bounds } = model;
  const mixer = new THREE.AnimationMixer(gltf.scene);
  if (time !== undefined) {
    for (const clip of gltf.animations) {
      // A looping clip would wrap to its first frame at its duration.
      Object.assign(mixer.clipAction(clip), { loop: THREE.LoopOnce, clampWhenFinished: true }).play();
    }
    mixer.setTime(time);
  }
  gltf.scene.traverse(({ material }) => {
    if (material) material.visible = !hiddenMaterials.includes(material.name);
  });

  const size = bounds.getSize(new THREE.Vector3());
  const diagonal = size.length();
  const focus = new THREE.Vector3(...target).multiply(size).add(bounds.min);
  const camera = new THREE.PerspectiveCamera(undefined, width / height, diagonal / 2, 4 * diagonal);
  camera.setFocalLength(FOCAL_LENGTH * zoom);
  camera.position.copy(focus).addScaledVector(computeDirection(azimuth, elevation), CAMERA_DISTANCE * diagonal);
  camera.lookAt(focus);
  const sun = createSun(azimuth + SUN_AZIMUTH, bounds.getBoundingSphere(new THREE.Sphere()));
  const scene = Object.assign(new THREE.Scene(), { environment, background: hasBackground ? SKY_COLOUR : null });
  renderer.setSize(width, height);
  renderer.render(scene.add(gltf.scene, sun, sun.target), camera);
  mixer.stopAllAction();
  sun.dispose();

  const context = new OffscreenCanvas(width, height).getContext("2d");
  context.drawImage(renderer.domElement, 0, 0);
  const pixels = new Uint8Array(context.getImageData(0, 0, width, height).data.buffer);
  return { pixels: pixels.toBase64(), png: renderer.domElement.toDataURL().split(",")[1] };
};
