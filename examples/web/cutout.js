import * as ort from "./node_modules/onnxruntime-web/dist/ort.wasm.min.mjs";

// The graph works at a few hundred pixels anyway; this bounds the browser's memory.
const MOST_SIDE = 1024;

const element = (id) => document.getElementById(id);
const session = ort.InferenceSession.create("model/standalone.onnx");
let lastJob = Promise.resolve();

function draw(canvas, image, scale = 1) {
  canvas.width = Math.max(1, Math.round(image.width * scale));
  canvas.height = Math.max(1, Math.round(image.height * scale));
  const context = canvas.getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  return context;
}

/** Return a canvas whose alpha is the photo's saliency map. */
async function saliency(photo) {
  const canvas = document.createElement("canvas");
  const context = draw(canvas, photo, Math.min(1, MOST_SIDE / Math.max(photo.width, photo.height)));
  context.globalCompositeOperation = "destination-over";
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  const pixels = context.getImageData(0, 0, canvas.width, canvas.height);
  const rgb = new Uint8Array(pixels.data.filter((_, index) => index % 4 !== 3));
  const photos = new ort.Tensor("uint8", rgb, [1, canvas.height, canvas.width, 3]);
  const { maps } = await (await session).run({ photos });
  maps.data.forEach((value, index) => (pixels.data[4 * index + 3] = 255 * value));
  context.putImageData(pixels, 0, 0);
  return canvas;
}

async function cutOut(file) {
  element("save").hidden = true;
  element("status").textContent = "Working…";
  const photo = await createImageBitmap(file);
  draw(element("photo"), photo);
  const alpha = await saliency(photo);
  const context = draw(element("cutout"), photo);
  context.globalCompositeOperation = "destination-in";
  context.drawImage(alpha, 0, 0, photo.width, photo.height);

  const png = await new Promise((resolve) => element("cutout").toBlob(resolve));
  URL.revokeObjectURL(element("save").href);
  Object.assign(element("save"), { href: URL.createObjectURL(png), download: "cutout.png", hidden: false });
  element("status").textContent = `${file.name}: done.`;
}

function take(file) {
  if (!file) return;
  // A session runs one photo at a time.
  lastJob = lastJob
    .then(() => cutOut(file))
    .catch((error) => (element("status").textContent = `${file.name}: ${error.message}`));
}

element("file").addEventListener("change", (event) => take(event.target.files[0]));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  take(event.dataTransfer.files[0]);
});
