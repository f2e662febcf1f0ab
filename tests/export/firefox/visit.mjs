// Uses the page in a stock Firefox, which Playwright cannot drive, and saves each cut-out.
// node visit.mjs FIREFOX URL X1,Y1,X2,Y2 PHOTO...   The box is dragged on the last photo, in shares.
import { writeFile } from "node:fs/promises";
import { basename } from "node:path";
import puppeteer from "puppeteer-core";

const [executablePath, url, box, ...photos] = process.argv.slice(2);
await using browser = await puppeteer.launch({ browser: "firefox", executablePath });
const page = await browser.newPage();
await page.goto(url);

async function saveAfter(action, path) {
  const before = await page.$eval("#save", (link) => link.href);
  await action();
  const hasEnded = (old) => document.querySelector("#save").href !== old || document.querySelector(".error");
  await page.waitForFunction(hasEnded, { timeout: 120_000 }, before);
  if (await page.$(".error")) throw new Error(await page.$eval("#status", (status) => status.textContent));
  const png = await page.$eval("#save", async (link) => (await (await fetch(link.href)).bytes()).toBase64());
  await writeFile(path, png, "base64");
}

for (const photo of photos) {
  await saveAfter(async () => (await page.$("#file")).uploadFile(photo), `${basename(photo)}.out.png`);
}
await saveAfter(async () => {
  const { x, y, width, height } = await (await page.$("#frame")).boundingBox();
  const [left, top, right, bottom] = box.split(",").map(Number);
  await page.mouse.move(x + left * width, y + top * height);
  await page.mouse.down();
  await page.mouse.move(x + right * width, y + bottom * height);
  await page.mouse.up();
}, "boxed.png");
await saveAfter(() => page.keyboard.press("Escape"), "cleared.png");
