// Keeps a tap from landing on another control than the one that it was aimed at.
//
// After a press of the reader's own, the page stands still until a second tap is unlikely. A change
// that nobody asked for can come while a finger is on its way, so a tap just after one is checked.

import { showResult } from "./command.js";

export const stillMs = 1200;
/** How long after a change a tap may still have been aimed at what was there before. */
const reactionMs = 700;
const controls = "main :is(button, a)";

let pressing = false;
let stillUntil = 0;
/** @type {{at: number, scrolled: number, boxes: [Element, DOMRect][]}[]} where the controls were before each recent redraw */
let layouts = [];

/** Whether a redraw now could lose a click, or put another button where the reader is about to tap. */
export const mustStandStill = () => pressing || Date.now() < stillUntil;

addEventListener("pointerdown", ({ target }) => (pressing = Boolean(target.closest("button, main a"))));
for (const type of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
  addEventListener(type, ({ target }) => {
    if (pressing && !target.closest?.("a")) standStill();
    pressing = false;
  });
}

export function standStill() {
  stillUntil = Date.now() + stillMs;
  setTimeout(() => dispatchEvent(new Event("commandsent")), stillMs + 1);
}

/** Redraws the page, and remembers for a moment where its controls were. */
export function redraw(draw) {
  const boxes = [...document.querySelectorAll(controls)].map((control) => [control, control.getBoundingClientRect()]);
  draw();
  layouts = [...recentLayouts(performance.now()), { at: performance.now(), scrolled: scrollY, boxes }];
}

addEventListener("hashchange", () => (layouts = [])); // The reader has asked for another view.

const recentLayouts = (now) => layouts.filter(({ at }) => now - at < reactionMs);

/** A control that is drawn again keeps its name or address, and its text. */
const same = (a, b) => a === b || ((a.name || a.href) && a.name === b.name && a.href === b.href && a.textContent === b.textContent);

/** Whether another control was under a click a moment before it. */
function displaced(control, { clientX: x, clientY: y, timeStamp }) {
  return recentLayouts(timeStamp).some(({ scrolled, boxes }) => boxes.some(([other, box]) =>
    !same(other, control) && box.left <= x && x < box.right && box.top <= y + scrollY - scrolled && y + scrollY - scrolled < box.bottom));
}

addEventListener("click", (click) => {
  const control = click.target.closest(controls);
  if (!control || click.detail === 0 || !displaced(control, click)) return; // A key acts on the focus, wherever that has moved.
  click.preventDefault();
  click.stopPropagation();
  showResult("The page changed as you pressed, so nothing was done. Press again.");
}, { capture: true });
