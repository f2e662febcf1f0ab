import { BoxChooser } from "./box.js";
import { cutOut } from "./cutout.js";
import { loadModel } from "./model.js";
import { openPhoto } from "./photo.js";

const page = Object.fromEntries([...document.querySelectorAll("[id]")].map((element) => [element.id, element]));
const chooser = new BoxChooser(page.frame, page.box, update);
let model = null;
let files = [];
let photo = null;
let latest = 0;
let queue = Promise.resolve();

function say(text, kind = "") {
  page.status.textContent = text;
  page.status.className = kind;
  page.progress.hidden = kind !== "busy";
  page.progress.removeAttribute("value");
}

/** Bring the page up to date. A model runs one photo at a time, and only the latest request counts. */
function update() {
  const request = ++latest;
  const isStale = () => request !== latest;
  page.save.hidden = page.retry.hidden = true;
  page.clear.hidden = !chooser.chosen;
  if (model) say("Working…", "busy");
  queue = queue
    .then(() => isStale() || show(isStale))
    .catch((error) => {
      if (isStale()) return;
      say(error.message ?? error, "error");
      page.retry.hidden = Boolean(model);
    });
}

async function load() {
  say("Loading the model…", "busy");
  model = await loadModel((share) => (page.progress.value = share));
  page.frame.inert = page.hint.hidden = !model.takesBox;
}

async function show(isStale) {
  if (!model) await load();
  if (isStale()) return;
  if (files.length === 0) return say("Ready. The photo never leaves this browser.");
  if (files.length > 1) throw new Error("Drop one photo at a time.");
  const [file] = files;
  say("Working…", "busy");
  if (!photo) {
    const opened = await openPhoto(file);
    if (isStale()) return;
    photo = opened;
    page.results.style.setProperty("--ratio", photo.width / photo.height);
    draw(page.photo, photo);
    draw(page.cutout, null);
    page.results.hidden = false;
  }
  const box = chooser.chosen?.map((share, index) => Math.round(share * (index % 2 ? photo.height : photo.width)));
  const cutout = await cutOut(photo, model, box);
  const png = await cutout?.convertToBlob().catch(() => {
    throw new Error(`${file.name}: too large for this browser.`);
  });
  if (isStale()) return;
  draw(page.cutout, cutout);
  if (!cutout) return say(`${file.name}: Nothing found.`);
  URL.revokeObjectURL(page.save.href);
  page.save.href = URL.createObjectURL(png);
  page.save.download = `${file.name.replace(/\.[^.]*$/, "")}-cutout.png`;
  page.save.hidden = false;
  say(`${file.name}: done.`);
}

function draw(canvas, image) {
  [canvas.width, canvas.height] = [photo.width, photo.height];
  if (image) canvas.getContext("2d").drawImage(image, 0, 0);
}

function take() {
  files = [...page.file.files];
  page.file.value = ""; // or choosing the same photo again would be no change
  photo = null;
  page.results.hidden = true;
  chooser.choose(null);
}

page.file.addEventListener("change", () => page.file.files.length && take());
page.retry.addEventListener("click", update);
page.clear.addEventListener("click", () => {
  chooser.choose(null);
  page.frame.focus(); // the button hides itself
});
take(); // a photo may have been chosen while this script loaded
