// Checks that an animated snowfall is valid glTF, and that stock three.js plays it.
import assert from "node:assert/strict";
import { mkdtempDisposable, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";
import { assertValidGltf, getOpaqueColours, runSnowlay } from "./fixtures.js";
import { Viewer } from "./viewer.js";

const FRAME_RATE = 24;

test("a bench in a snowfall and a thaw", async (context) => {
  await using directory = await mkdtempDisposable(path.join(tmpdir(), "snowlay-"));
  const coverBench = (name, ...flags) => {
    const modelPath = path.join(directory.path, name);
    runSnowlay("cover", "scenes/bench.obj", "--ground", "1", "--depth", "8cm", "-o", modelPath, ...flags);
    return modelPath;
  };
  const thawFlags = ["--melt", "30cm", "--frames", "240"];
  const modelPath = coverBench("thaw.glb", ...thawFlags);

  await context.test("passes the Khronos validator", async () => {
    await assertValidGltf(modelPath);
    await assertValidGltf(coverBench("split.glb", ...thawFlags, "--split", "object", "--no-textures", "--icicles", "10cm"));
  });

  await context.test("is at most five times as large as a still", async () => {
    const [still, fall] = await Promise.all([coverBench("still.glb"), coverBench("fall.glb", "--frames", "120")].map((file) => stat(file)));
    assert.ok(fall.size < 5 * still.size, `${fall.size} bytes against ${still.size}`);
  });

  await context.test("whitens gradually, and clears again", async () => {
    await using viewer = await Viewer.open();
    const { animations } = await viewer.loadModel(modelPath);
    assert.deepEqual(animations, [{ name: "snowlay", duration: 240 / FRAME_RATE }]);
    const fractions = [];
    for (const frame of [1, 3, 120, 240]) {
      const view = { width: 160, height: 120, elevation: 60, hasBackground: false, time: frame / FRAME_RATE };
      const colours = getOpaqueColours(await viewer.renderModel(view));
      fractions.push(colours.filter(({ blue }) => blue > 0.55).length / colours.length);
    }
    const [first, early, deep, last] = fractions;
    assert.ok(first < 0.4 && early > first + 0.1 && deep > 0.85 && last < 0.05, `the white fractions are ${fractions}`);
  });
});
