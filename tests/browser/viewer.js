// Renders GLB files with three.js in headless Chromium.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import path from "node:path";
import { chromium } from "playwright-core";

const CONTENT_TYPES = { ".html": "text/html", ".js": "text/javascript" };
const MODEL_URL = "/model.glb";
/** SwiftShader provides WebGL without a GPU. The other flags keep Chromium off the network. */
const CHROMIUM_FLAGS = [
  "--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic", "--no-first-run",
  "--disable-background-networking", "--disable-component-update", "--disable-sync",
];

/**
 * @typedef {object} View
 * @property {number} [width] In pixels.
 * @property {number} [height] In pixels.
 * @property {number} [azimuth] The direction to the camera, in degrees from +Z towards +X.
 * @property {number} [elevation] In degrees.
 * @property {number} [zoom] The factor on the focal length. 1 shows the whole model.
 * @property {number[]} [target] The point in the centre of the image, as fractions of the bounds in X, Y and Z.
 * @property {number} [time] The time of every animation, in seconds. Without it, the rest pose is drawn.
 * @property {string[]} [hiddenMaterials] The names of materials that are not drawn.
 * @property {boolean} [hasBackground] Whether the sky is drawn. If not, its pixels have an alpha of 0.
 * @property {string} [outputPath] A PNG file to write.
 */
const DEFAULT_VIEW = {
  width: 480, height: 360, azimuth: 35, elevation: 25, zoom: 1, target: [0.5, 0.5, 0.5], hiddenMaterials: [], hasBackground: true,
};

function findChromium() {
  const candidates = process.env.PATH.split(path.delimiter).map((directory) => path.join(directory, "chromium"));
  const executablePath = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!executablePath) throw new Error("chromium is not on PATH: install it, or set CHROMIUM to its path");
  return executablePath;
}

/** A browser page that holds one model. Declare it with `await using`, which closes the browser and the server. */
export class Viewer {
  #resources = new AsyncDisposableStack();
  #page;
  #modelBytes;
  #messages = [];

  static async open() {
    const viewer = new Viewer();
    try {
      await viewer.#start();
    } catch (error) {
      await viewer[Symbol.asyncDispose]();
      throw error;
    }
    return viewer;
  }

  /** Loads a GLB file, and returns summaries of its `animations` and `materials` as three.js sees them. */
  async loadModel(modelPath) {
    this.#modelBytes = await readFile(modelPath);
    return this.#callPage("loadModel", MODEL_URL);
  }

  /**
   * Draws the model. `pixels` is sRGB RGBA, in rows from the top.
   * @param {View} view
   * @returns {Promise<{width: number, height: number, pixels: Uint8Array}>}
   */
  async renderModel({ outputPath, ...options } = {}) {
    const view = { ...DEFAULT_VIEW, ...options };
    const { pixels, png } = await this.#callPage("renderModel", view);
    if (outputPath) await writeFile(outputPath, Uint8Array.fromBase64(png));
    return { width: view.width, height: view.height, pixels: Uint8Array.fromBase64(pixels) };
  }

  async [Symbol.asyncDispose]() {
    await this.#resources.disposeAsync();
  }

  async #start() {
    const server = this.#resources.use(createServer((request, response) => this.#serveFile(request, response)));
    await once(server.listen(0, "127.0.0.1"), "listening");
    const browser = this.#resources.use(await chromium.launch({ executablePath: findChromium(), args: CHROMIUM_FLAGS }));
    this.#page = await browser.newPage();
    this.#page.on("pageerror", (error) => this.#messages.push(error.message));
    // three.js reports a shader that does not compile, or a texture that it cannot use, only on the console.
    this.#page.on("console", (message) => {
      if (message.type() === "error" || message.text().startsWith("THREE.")) this.#messages.push(message.text());
    });
    await this.#page.goto(`http://127.0.0.1:${server.address().port}/index.html`, { timeout: 0 });
    this.#throwMessages();
  }

  async #serveFile(request, response) {
    // Parsing removes `..` segments, so only this directory is served.
    const { pathname } = new URL(request.url, "http://127.0.0.1");
    try {
      const body = pathname === MODEL_URL ? this.#modelBytes : await readFile(path.join(import.meta.dirname, pathname));
      response.setHeader("content-type", CONTENT_TYPES[path.extname(pathname)] ?? "application/octet-stream").end(body);
    } catch {
      response.writeHead(404).end();
    }
  }

  async #callPage(name, argument) {
    const result = await this.#page.evaluate(([name, argument]) => globalThis[name](argument), [name, argument]);
    this.#throwMessages();
    return result;
  }

  #throwMessages() {
    if (this.#messages.length > 0) throw new Error(`the page reported: ${this.#messages.splice(0).join("\n")}`);
  }
}
