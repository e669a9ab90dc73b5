// Usage: node render.js MODEL.glb OUTPUT.png [VIEW], where VIEW is JSON such as {"time": 2, "zoom": 3}. See viewer.js.
import { Viewer } from "./viewer.js";

const [modelPath, outputPath, view = "{}"] = process.argv.slice(2);
if (!outputPath) throw new Error("expected the arguments MODEL.glb OUTPUT.png [VIEW]");
await using viewer = await Viewer.open();
await viewer.loadModel(modelPath);
await viewer.renderModel({ ...JSON.parse(view), outputPath });
