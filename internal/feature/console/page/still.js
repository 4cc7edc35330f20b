// Keeps the page still under a finger: while a button is pressed, and until a second tap is unlikely.

export const stillMs = 1200;
let pressing = false;
let stillUntil = 0;

/** Whether a redraw now could lose a click, or put another button where the reader is about to tap. */
export const mustStandStill = () => pressing || Date.now() < stillUntil;

addEventListener("pointerdown", ({ target }) => (pressing = target.matches("button")));
for (const type of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
  addEventListener(type, () => {
    if (pressing) standStill();
    pressing = false;
  });
}

export function standStill() {
  stillUntil = Date.now() + stillMs;
  setTimeout(() => dispatchEvent(new Event("commandsent")), stillMs + 1);
}
