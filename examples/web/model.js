// Loads onnxruntime-web and the model. An error names the file, the cause and the remedy.

const RUNTIME = "node_modules/onnxruntime-web/dist/ort.wasm.bundle.min.mjs";
const WASM = "node_modules/onnxruntime-web/dist/ort-wasm-simd-threaded.wasm";
const MANIFEST = "model/manifest.json";
const GRAPH = "cutout.onnx";
const MODEL = `model/${GRAPH}`;
const INSTALL = "npm install";
const EXPORT = "keras-mdf export --format onnx --standalone --precision int8 --out model --overwrite";
const CACHE = "keras-mdf";

let attempts = 0;

/**
 * Return `{ takesBox, run }`. `run(rgb, width, height, box)` gives the cut-out's RGBA bytes.
 * `onProgress` gets the share of the model that has arrived. After an error, call this again.
 */
export async function loadModel(onProgress = () => {}) {
  const ort = await loadRuntime();
  const session = await loadSession(ort, onProgress);
  const takesBox = session.inputNames.includes("boxes");
  async function run(rgb, width, height, box) {
    const inputs = { photos: new ort.Tensor("uint8", rgb, [1, height, width, 3]) };
    if (takesBox) inputs.boxes = new ort.Tensor("float32", box ?? [0, 0, 0, 0], [1, 4]);
    return (await session.run(inputs, ["cutouts"])).cutouts.data;
  }
  return { takesBox, run };
}

async function loadRuntime() {
  // A browser remembers a failed import, and onnxruntime a failed start, so each try has its own URL.
  const query = attempts++ ? `?attempt=${Date.now()}` : "";
  const ort = await blaming(RUNTIME, INSTALL, async () => {
    await download(RUNTIME, "no-cache"); // `import` does not say why it fails
    return import(`./${RUNTIME}${query}`);
  });
  ort.env.wasm.wasmBinary = await blaming(WASM, INSTALL, async () => {
    const bytes = await download(WASM + query, "no-cache");
    if (!WebAssembly.validate(bytes)) throw new Error("it is damaged, or this browser is too old");
    return bytes;
  });
  ort.env.wasm.proxy = true; // in a worker, so that the page stays responsive
  return ort;
}

async function loadSession(ort, onProgress) {
  const checksum = await blaming(MANIFEST, EXPORT, async () => {
    const { files } = JSON.parse(new TextDecoder().decode(await download(MANIFEST, "no-store")));
    if (!files?.[GRAPH]) throw new Error(`it lists no ${GRAPH}`);
    return files[GRAPH];
  });
  return blaming(MODEL, EXPORT, async () => {
    const url = new URL(MODEL, import.meta.url);
    // There is none on plain HTTP, except on localhost, or in some private windows.
    const cache = await globalThis.caches?.open(CACHE).catch(() => undefined);
    const kept = await (await cache?.match(url))?.bytes();
    const isKept = kept && (await matches(kept, checksum));
    if (!isKept) await cache?.delete(url);
    // The browser's own cache is bypassed, as it would keep a damaged file too.
    const bytes = isKept ? kept : await download(MODEL, "no-store", onProgress);
    if (!isKept && !(await matches(bytes, checksum))) {
      throw new Error("it is damaged: its SHA-256 is not the one in the manifest");
    }
    const session = await ort.InferenceSession.create(bytes.slice()); // the worker takes its copy
    if (!isKept) await cache?.put(url, new Response(bytes)).catch(() => {}); // the disk may be full
    return session;
  });
}

async function blaming(file, command, load) {
  try {
    return await load();
  } catch (cause) {
    const remedy = cause instanceof Unreachable ? "" : `\nIn this page's folder, run:\n${command}`;
    throw new Error(`${file} did not load: ${cause.message ?? cause}.${remedy}`, { cause });
  }
}

/** The fault lies with the server or the network, and not with the file. */
class Unreachable extends Error {}

async function download(path, cache, onProgress = () => {}) {
  const response = await fetch(new URL(path, import.meta.url), { cache }).catch(() => {
    throw new Unreachable("the server cannot be reached");
  });
  if (response.status === 404) throw new Error("it is missing (404)");
  if (!response.ok) throw new Unreachable(`the server answered ${response.status}`);
  const total = Number(response.headers.get("Content-Length"));
  let received = 0;
  const counter = new TransformStream({
    transform(chunk, stream) {
      received += chunk.length;
      if (total) onProgress(Math.min(received / total, 1));
      stream.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(counter)).bytes().catch(() => {
    throw new Unreachable("the download broke off");
  });
}

async function matches(bytes, checksum) {
  if (!crypto.subtle) return true; // it is missing where the cache is, so nothing is kept unchecked
  return new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)).toHex() === checksum;
}
