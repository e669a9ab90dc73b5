// Checks that baked snow and levels of detail are valid glTF, and that stock three.js draws them.
import assert from "node:assert/strict";
import { mkdtempDisposable } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";
import { assertValidGltf, computeSnowFraction, runSnowlay } from "./fixtures.js";
import { Viewer } from "./viewer.js";

test("a cabin for games", async (context) => {
  await using directory = await mkdtempDisposable(path.join(tmpdir(), "snowlay-"));
  await using viewer = await Viewer.open();
  const modelPath = path.join(directory.path, "cabin.glb");

  for (const [flags, minFraction, maxFraction] of [
    ["--bake materials --bake-size 1024", 0.7, 0.99],
    ["--bake hybrid --bake-size 256 --lods 3 --tile-size 8", 0.7, 0.99],
    ["--bake textures --bake-size 256", 0, 0.05],
    ["--bake vertices", 0, 0.05],
  ]) {
    await context.test(`with ${flags} is valid, and ${minFraction} to ${maxFraction} of it is white`, async () => {
      runSnowlay("cover", "scenes/cabin.obj", "-o", modelPath, "--max-sites", "30000", ...flags.split(" "));
      await assertValidGltf(modelPath);
      await viewer.loadModel(modelPath);
      const fraction = computeSnowFraction(await viewer.renderModel({ width: 320, height: 240, elevation: 40, hasBackground: false }));
      assert.ok(fraction >= minFraction && fraction <= maxFraction, `the white fraction is ${fraction}`);
    });
  }
});
