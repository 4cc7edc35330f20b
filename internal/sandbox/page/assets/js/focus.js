// Where the keyboard's focus goes when it has no better place.

import { byId } from "../../web/dom.js";

const touch = matchMedia("(pointer: coarse)");

/** Focuses the text box or, in a forum or where that would raise a phone's keyboard, the messages. */
export function focusChannel() {
  byId(touch.matches || byId("composer").hidden ? "scroller" : "text").focus({ preventScroll: true });
}

/**
 * Changes the page, and calls focusChannel if that removes or hides the focused control.
 * @param {() => void} change
 */
export function keepingFocus(change) {
  const before = document.activeElement;
  change();
  const now = document.activeElement;
  if (before !== document.body && (now === document.body || !now?.checkVisibility())) focusChannel();
}
