// Has the model cut out a photo, or a smaller copy of a large one.

const MAX_SIDE = 1024; // bounds the browser's time and memory
const MIN_SUBJECT = 1e-4; // as in the Python stage's `nothing_found`
// Around a box, as a share of its longer side and in pixels: more than the model looks at.
const MARGIN = 0.35;
const MIN_MARGIN = 24;
const MIXED = 224; // at this alpha or under, a pixel's own colour shows the old background

/**
 * Return a canvas of the photo's size that holds its subject, or null if there is none.
 * `box`, if given, is [x1, y1, x2, y2] in the photo's pixels.
 */
export async function cutOut(photo, model, box = null) {
  const part = box ? around(box, photo) : [0, 0, photo.width, photo.height];
  const scale = Math.min(1, MAX_SIDE / Math.max(...part.slice(2)));
  const [width, height] = part.slice(2).map((side) => Math.max(1, Math.round(side * scale)));
  const small = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  small.imageSmoothingQuality = "high";
  small.drawImage(photo, ...part, 0, 0, width, height);
  const own = small.getImageData(0, 0, width, height).data;

  const smallBox = box?.map((place, index) => (place - part[index % 2]) * scale);
  const rgba = new Uint8ClampedArray(await model.run(onWhite(own), width, height, smallBox));
  let marked = 0;
  for (let at = 0; at < rgba.length; at += 4) {
    marked += rgba[at + 3] * own[at + 3] >= 255 ** 2 / 2;
    if (own[at + 3] < 255) rgba.set(own.subarray(at, at + 3), at); // it had no background to remove
  }
  if (marked <= MIN_SUBJECT * width * height) return null;

  const cutout = placed(new ImageData(rgba, width, height), part, photo);
  if (scale < 1) {
    // Where the subject is opaque or nearly so, the photo's own pixels replace the enlarged ones.
    const opaque = rgba.map((value) => (255 * (value - MIXED)) / (255 - MIXED));
    const detail = placed(new ImageData(opaque, width, height), part, photo);
    composite(cutout, "source-atop", composite(detail, "source-in", photo));
  }
  return composite(cutout, "destination-in", photo); // keeps the photo's own transparency
}

/** Return [x, y, width, height], so that a small subject keeps its detail in the smaller copy. */
function around([left, top, right, bottom], photo) {
  const margin = Math.max(MARGIN * Math.max(right - left, bottom - top), MIN_MARGIN);
  const [x, y] = [left, top].map((place) => Math.max(0, Math.floor(place - margin)));
  const width = Math.min(photo.width, Math.ceil(right + margin)) - x;
  return [x, y, width, Math.min(photo.height, Math.ceil(bottom + margin)) - y];
}

function onWhite(rgba) {
  const rgb = new Uint8Array((rgba.length / 4) * 3);
  for (let from = 0, to = 0; from < rgba.length; from++) {
    if (from % 4 < 3) rgb[to++] = Math.round(255 - ((255 - rgba[from]) * rgba[from | 3]) / 255);
  }
  return rgb;
}

/** Return a clear canvas of the photo's size, with `pixels` stretched over one part of it. */
function placed(pixels, part, photo) {
  const small = new OffscreenCanvas(pixels.width, pixels.height);
  small.getContext("2d").putImageData(pixels, 0, 0);
  const canvas = new OffscreenCanvas(photo.width, photo.height);
  canvas.getContext("2d").drawImage(small, ...part); // bilinear; better filters ring beside an edge
  return canvas;
}

function composite(canvas, operation, image) {
  const context = canvas.getContext("2d");
  context.globalCompositeOperation = operation;
  context.drawImage(image, 0, 0);
  return canvas;
}
