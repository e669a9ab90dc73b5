// Checks that a covered cabin is valid glTF, and that stock three.js draws it as snow.
import assert from "node:assert/strict";
import { mkdtempDisposable, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";
import { assertValidGltf, computeQuantile, computeSnowFraction, getOpaqueColours, runSnowlay } from "./fixtures.js";
import { Viewer } from "./viewer.js";

const SNOW_MATERIALS = ["snowlay_snow", "snowlay_dusting"];
const LEVEL_PLATE_OBJ = "v 0 0 0\nv 0 0 10\nv 10 0 10\nv 10 0 0\nf 1 2 3 4\n";

function assertInRange(name, value, min, max) {
  assert.ok(value >= min && value <= max, `${name} is ${value}, expected ${min} to ${max}`);
}

test("a covered cabin", async (context) => {
  await using directory = await mkdtempDisposable(path.join(tmpdir(), "snowlay-"));
  const modelPath = path.join(directory.path, "cabin.glb");
  runSnowlay("cover", "scenes/cabin.obj", "-o", modelPath);
  await using viewer = await Viewer.open();
  const { materials } = await viewer.loadModel(modelPath);
  const view = { width: 320, height: 240, elevation: 40, hasBackground: false };

  await context.test("passes the Khronos validator", () => assertValidGltf(modelPath));

  await context.test("keeps the features of its materials", () => {
    const [snow, dusting] = SNOW_MATERIALS.map((name) => materials.find((material) => material.name === name));
    assert.ok(snow.hasNormalMap && snow.sheen > 0 && snow.clearcoat > 0, JSON.stringify(snow));
    assert.equal(dusting.alphaTest, 0.5);
  });

  await context.test("is mostly white with its snow, and not without", async () => {
    assertInRange("the white fraction", computeSnowFraction(await viewer.renderModel(view)), 0.75, 0.99);
    const bareImage = await viewer.renderModel({ ...view, hiddenMaterials: SNOW_MATERIALS });
    assertInRange("the white fraction without snow", computeSnowFraction(bareImage), 0, 0.05);
  });

  await context.test("has snow that is neutral in the sun, blue in shadow and not clipped", async () => {
    const hiddenMaterials = materials.map(({ name }) => name).filter((name) => !SNOW_MATERIALS.includes(name));
    const colours = getOpaqueColours(await viewer.renderModel({ ...view, hiddenMaterials }));
    const greens = colours.map(({ green }) => green);
    const blueExcesses = colours.map(({ red, blue }) => blue - red);
    assertInRange("the green of shadows", computeQuantile(greens, 0.01), 0.5, 0.65);
    assertInRange("the median green", computeQuantile(greens, 0.5), 0.7, 0.9);
    assertInRange("the green of highlights", computeQuantile(greens, 0.98), 0.75, 0.99);
    assertInRange("the excess of blue in the sun", computeQuantile(blueExcesses, 0.05), 0, 0.12);
    assertInRange("the excess of blue in shadow", computeQuantile(blueExcesses, 0.99), 0.12, 0.25);
  });
});

test("a close-up of level sunlit snow has no dark specks", async () => {
  await using directory = await mkdtempDisposable(path.join(tmpdir(), "snowlay-"));
  const [platePath, modelPath] = ["plate.obj", "plate.glb"].map((name) => path.join(directory.path, name));
  await writeFile(platePath, LEVEL_PLATE_OBJ);
  // Without relief or objects, only the material varies the brightness.
  runSnowlay("cover", platePath, "-o", modelPath, "--depth", "20cm", "--relief", "0");
  await using viewer = await Viewer.open();
  await viewer.loadModel(modelPath);
  const closeUp = await viewer.renderModel({ width: 320, height: 240, elevation: 20, zoom: 30, target: [0.5, 1, 0.5] });
  const greens = getOpaqueColours(closeUp).map(({ green }) => green);
  // A crystal facet that mirrors the sky is darker than the snow around it.
  assertInRange("the darkest speck", computeQuantile(greens, 0.002) / computeQuantile(greens, 0.5), 0.88, 1);
});
