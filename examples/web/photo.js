// Opens a photo's file, upright.

const ORIENTATION_TAG = 0x0112;
// For each EXIF orientation, the first four numbers of the canvas transform that undoes it.
const TURNS = {
  2: [-1, 0, 0, 1],
  3: [-1, 0, 0, -1],
  4: [1, 0, 0, -1],
  5: [0, 1, 1, 0],
  6: [0, 1, -1, 0],
  7: [0, -1, -1, 0],
  8: [0, -1, 1, 0],
};

/** Return the photo as an `ImageBitmap`, or throw an error that names the file. */
export async function openPhoto(file) {
  const bytes = await file.bytes();
  const turn = TURNS[takeWebpOrientation(bytes)];
  const photo = await createImageBitmap(new Blob([bytes], { type: file.type })).catch(() => {
    const isHeic = /^ftyp(hei[cxms]|hev[cx]|m[is]f1)/.test(text(bytes, 4, 8));
    const cause = isHeic
      ? "this browser cannot read HEIC. Save the photo as a JPEG, or open this page in Safari."
      : "not a photo that this browser can open.";
    throw new Error(`${file.name}: ${cause}`);
  });
  return turn ? turned(photo, turn) : photo;
}

/** Return a WebP's EXIF orientation, and reset it in `bytes`, as browsers differ on whether to obey it. */
function takeWebpOrientation(bytes) {
  if (text(bytes, 0, 4) !== "RIFF" || text(bytes, 8, 4) !== "WEBP") return 1;
  const view = new DataView(bytes.buffer);
  try {
    let chunk = 12;
    while (text(bytes, chunk, 4) !== "EXIF") chunk += 8 + 2 * Math.ceil(view.getUint32(chunk + 4, true) / 2);
    const tiff = chunk + (text(bytes, chunk + 8, 4) === "Exif" ? 14 : 8);
    const little = text(bytes, tiff, 2) === "II";
    const directory = tiff + view.getUint32(tiff + 4, little);
    for (let number = 0; number < view.getUint16(directory, little); number++) {
      const entry = directory + 2 + 12 * number;
      if (view.getUint16(entry, little) !== ORIENTATION_TAG) continue;
      const orientation = view.getUint16(entry + 8, little);
      view.setUint16(entry + 8, 1, little);
      return orientation;
    }
  } catch (error) {
    if (!(error instanceof RangeError)) throw error; // the file ends with no EXIF, or within it
  }
  return 1;
}

function turned(photo, turn) {
  const [width, height] = turn[0] ? [photo.width, photo.height] : [photo.height, photo.width];
  const canvas = new OffscreenCanvas(width, height);
  const context = canvas.getContext("2d");
  context.setTransform(...turn, width / 2, height / 2);
  context.drawImage(photo, -photo.width / 2, -photo.height / 2);
  photo.close();
  return canvas.transferToImageBitmap();
}

function text(bytes, start, length) {
  return String.fromCharCode(...bytes.subarray(start, start + length));
}
