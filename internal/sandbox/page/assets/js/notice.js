// Tells the person what went wrong, and a screen reader what is new.

import { byId, el } from "../../web/dom.js";
import { keepingFocus } from "./focus.js";

const maxAnnouncements = 10;
const problem = byId("problem");
problem.querySelector("button").onclick = () => keepingFocus(clearProblem);

export function clearProblem() {
  problem.hidden = true;
}

/**
 * Runs something that may fail, and shows the reason if it does.
 * @param {string} what completes "Could not …"
 * @param {() => Promise<unknown>} action
 */
export async function tryTo(what, action) {
  try {
    await action();
  } catch (error) {
    problem.hidden = false;
    problem.querySelector("span").textContent = `Could not ${what}: ${/** @type {Error} */ (error).message}`;
  }
}

/** @param {string} text empty while connected */
export function showConnection(text) {
  byId("connection").textContent = text;
}

/** @param {string} text */
export function announce(text) {
  const log = byId("announcer");
  log.append(el("p", {}, text));
  if (log.children.length > maxAnnouncements) log.firstChild.remove();
}
