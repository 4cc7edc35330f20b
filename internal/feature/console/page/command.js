// The halt and resume commands, and the line that shows their result.

import { byId, el } from "../web/dom.js";
import { postCommand } from "./api.js";

let hideTimer = 0;

/**
 * Shows a result for a while, or a failure until it is clicked or replaced.
 * @param {string} text
 * @param {boolean} [failed]
 */
export function showResult(text, failed = false) {
  clearTimeout(hideTimer);
  Object.assign(byId("result"), { textContent: text.trim(), className: failed ? "failed" : "", onclick: () => showResult("") });
  if (text && !failed) hideTimer = setTimeout(() => showResult(""), 6000);
}

/**
 * @param {"halt" | "resume"} verb
 * @param {string[]} scope
 */
export async function runCommand(verb, scope) {
  showResult(verb === "halt" ? "Halting…" : "Resuming…");
  clearTimeout(hideTimer); // That stays until the answer comes.
  try {
    showResult(await postCommand(verb, scope));
  } catch (error) {
    showResult(`The ${verb} is not confirmed: ${error.message}`, true);
  }
  dispatchEvent(new Event("commandsent"));
}

/**
 * @param {"halt" | "resume"} verb
 * @param {string[]} scope
 * @param {string} what the scope in words
 * @param {string} [text]
 */
export function commandButton(verb, scope, what, text = verb === "halt" ? "Halt" : "Resume") {
  // The second half of a double click must not undo the first.
  const onclick = (event) => event.detail < 2 && runCommand(verb, scope);
  return el(`button.${verb}`, { name: scope.join("/"), ariaLabel: `${text} ${what}`, onclick }, text);
}
