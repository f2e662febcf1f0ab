// A box that the user draws on the photo, with a mouse, a finger or the keyboard.

const MIN_DRAG = 6; // CSS pixels; less is a click
const STEP = 0.025; // of the photo's side, for each press of an arrow
const FIRST_BOX = [0.25, 0.25, 0.75, 0.75];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Boxes are [x1, y1, x2, y2], as shares of the photo's sides. `onChange` follows each choice. */
export class BoxChooser {
  chosen = null;
  #shown = null;
  #anchor = null;
  #outline;
  #onChange;

  constructor(frame, outline, onChange) {
    this.#outline = outline;
    this.#onChange = onChange;
    frame.addEventListener("pointerdown", (event) => {
      if (!event.isPrimary || event.button !== 0) return;
      frame.setPointerCapture(event.pointerId);
      this.#anchor = placeIn(frame, event);
    });
    frame.addEventListener("pointermove", (event) => {
      if (this.#anchor && event.isPrimary) this.#show(spanning(this.#anchor, placeIn(frame, event)));
    });
    frame.addEventListener("pointerup", (event) => {
      if (!this.#anchor || !event.isPrimary) return;
      const box = spanning(this.#anchor, placeIn(frame, event));
      const drag = Math.min((box[2] - box[0]) * frame.clientWidth, (box[3] - box[1]) * frame.clientHeight);
      if (drag < MIN_DRAG) this.#cancel();
      else this.choose(box);
    });
    frame.addEventListener("pointercancel", () => this.#cancel());
    frame.addEventListener("keydown", (event) => this.#press(event));
  }

  choose(box) {
    this.chosen = box;
    this.#cancel();
    this.#onChange();
  }

  #cancel() {
    this.#anchor = null;
    this.#show(this.chosen);
  }

  #press(event) {
    if (event.key in ARROWS) {
      const change = event.shiftKey ? resized : moved;
      this.#show(this.#shown ? change(this.#shown, ...ARROWS[event.key].map((sign) => sign * STEP)) : FIRST_BOX);
    } else if (event.key === "Enter" && this.#shown) this.choose(this.#shown);
    else if (event.key === "Escape" && this.#shown) this.choose(null);
    else return;
    event.preventDefault();
  }

  #show(box) {
    this.#shown = box;
    this.#outline.hidden = !box;
    if (!box) return;
    const [left, top, right, bottom] = box;
    this.#outline.style.inset = [top, 1 - right, 1 - bottom, left].map((share) => `${100 * share}%`).join(" ");
  }
}

function placeIn(frame, { clientX, clientY }) {
  const { left, top, width, height } = frame.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height].map((share) => clamp(share, 0, 1));
}

function spanning([x1, y1], [x2, y2]) {
  return [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
}

function moved([left, top, right, bottom], across, down) {
  const [x, y] = [clamp(across, -left, 1 - right), clamp(down, -top, 1 - bottom)];
  return [left + x, top + y, right + x, bottom + y];
}

function resized([left, top, right, bottom], across, down) {
  return [left, top, clamp(right + across, left + STEP, 1), clamp(bottom + down, top + STEP, 1)];
}

function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}
