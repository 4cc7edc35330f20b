// HALT and resume, and the line that says what came of them.

import { byId, el } from "../web/dom.js";
import { sendOrder } from "./api.js";

let fading = 0;

/**
 * Shows a result for a while, or a failure until it is clicked or replaced.
 * @param {string} text
 * @param {boolean} [failed]
 */
export function report(text, failed = false) {
  clearTimeout(fading);
  Object.assign(byId("result"), { textContent: text.trim(), className: failed ? "failed" : "", onclick: () => report("") });
  if (text && !failed) fading = setTimeout(() => report(""), 6000);
}

/**
 * @param {"halt" | "resume"} verb
 * @param {string[]} scope
 */
export async function order(verb, scope) {
  try {
    report(await sendOrder(verb, scope));
  } catch (error) {
    report(`The ${verb} is not confirmed: ${error.message}`, true);
  }
  dispatchEvent(new Event("ordered"));
}

/**
 * @param {"halt" | "resume"} verb
 * @param {string[]} scope
 * @param {string} what the scope in words
 * @param {string} [text]
 */
export function orderButton(verb, scope, what, text = verb === "halt" ? "Halt" : "Resume") {
  // The second half of a double click must not undo the first.
  const onclick = (event) => event.detail < 2 && order(verb, scope);
  return el(`button.${verb}`, { name: scope.join("/"), ariaLabel: `${verb} ${what}`, onclick }, text);
}
