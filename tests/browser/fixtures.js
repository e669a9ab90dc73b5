// Runs snowlay, validates its output and measures images.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFile } from "node:fs/promises";
import path from "node:path";
import { validateBytes } from "gltf-validator";

const PROJECT_DIRECTORY = path.join(import.meta.dirname, "..", "..");
const EXECUTABLE_PATH = path.resolve(PROJECT_DIRECTORY, process.env.SNOWLAY ?? "target/release/snowlay");
/** The validator's severities, in descending order, are error, warning, information and hint. */
const WARNING_SEVERITY = 1;
/** glTF lets a viewer derive the tangents of a normal map, which the validator reports as a warning. */
const IGNORED_ISSUES = ["MESH_PRIMITIVE_GENERATED_TANGENT_SPACE"];

/** Runs the executable that the variable `SNOWLAY` names. Relative paths start at the project's directory. */
export function runSnowlay(...commandArguments) {
  execFileSync(EXECUTABLE_PATH, [...commandArguments, "--quiet"], { cwd: PROJECT_DIRECTORY });
}

/** Asserts that the Khronos validator reports no error and no warning. */
export async function assertValidGltf(modelPath) {
  const { issues } = await validateBytes(await readFile(modelPath), { maxIssues: 0, ignoredIssues: IGNORED_ISSUES });
  assert.deepEqual(issues.messages.filter(({ severity }) => severity <= WARNING_SEVERITY), []);
}

/** Returns the sRGB colours of an image's opaque pixels, with components from 0 to 1. */
export function getOpaqueColours({ pixels }) {
  return Array.from({ length: pixels.length / 4 }, (_, index) => pixels.subarray(4 * index, 4 * index + 4))
    .filter(([, , , alpha]) => alpha === 255)
    .map(([red, green, blue]) => ({ red: red / 255, green: green / 255, blue: blue / 255 }));
}

/** Returns the fraction of an image's opaque pixels that have the colour of snow. */
export function computeSnowFraction(image) {
  const colours = getOpaqueColours(image);
  return colours.filter(({ red, blue }) => blue > 0.6 && red > 0.45 && blue >= red).length / colours.length;
}

export function computeQuantile(values, fraction) {
  return values.toSorted((a, b) => a - b)[Math.floor(fraction * (values.length - 1))];
}
