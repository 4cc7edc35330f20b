// The list that completes @names, #channels and /commands in the composer.

import { byId, el } from "../../web/dom.js";
import { CommandType, listCommands } from "./interactions.js";
import { mentionables } from "./mentions.js";
import { tryTo } from "./notice.js";

/** @typedef {{text: string, detail: string}} Choice */

const maxChoices = 25;
/** @type {HTMLTextAreaElement} */
const input = byId("text");
const list = byId("completions");

/** @type {Choice[]} */
let choices = [];
let selected = 0;
/** @type {Choice[] | null} Fetched once for each command that is begun. */
let commands = null;

/** The name or command that ends at the caret, with its sign. */
function typed() {
  const before = input.value.slice(0, input.selectionStart);
  return /^\/[^\s/]*$|(?<=^|[\s(])(?:@[^\s@]*|#[^\s#]+)$/.exec(before)?.[0] ?? "";
}

function suggest() {
  const word = typed().toLowerCase();
  if (!word.startsWith("/")) commands = null;
  else if (!commands) tryTo("list the commands", fetchCommands);

  const all = commands ?? mentionables().map(({ text, kind }) => ({ text, detail: kind }));
  const matches = word ? all.filter(({ text }) => text.toLowerCase().startsWith(word)) : [];
  const exact = matches.findIndex(({ text }) => text.toLowerCase() === word);
  show(matches.slice(0, maxChoices), Math.max(exact, 0));
}

async function fetchCommands() {
  commands = [];
  commands = (await listCommands(CommandType.slash)).map(({ name, description = "", options }) => ({
    text: `/${name}`,
    detail: [...(options ?? []).map((option) => (option.required ? `${option.name}:` : `[${option.name}:]`)), description].join(" "),
  }));
  if (document.activeElement === input) suggest();
}

/** @type {(next: Choice[], index?: number) => void} */
function show(next, index = 0) {
  [choices, selected] = [next, index];
  list.hidden = choices.length === 0;
  list.replaceChildren(...choices.map((choice, i) =>
    el("li", { id: `choice-${i}`, role: "option", ariaSelected: String(i === selected), onclick: () => accept(choice) },
      el("b", {}, choice.text), el("span", {}, choice.detail))));
  input.setAttribute("aria-activedescendant", list.hidden ? "" : `choice-${selected}`);
  list.children[selected]?.scrollIntoView({ block: "nearest" });
}

/** @param {Choice} choice */
function accept(choice) {
  const end = input.selectionStart;
  input.setRangeText(`${choice.text} `, end - typed().length, end, "end");
  input.dispatchEvent(new Event("input"));
}

/**
 * @param {KeyboardEvent} event
 * @returns {boolean} whether the list has used the key
 */
export function completionKey({ key, shiftKey }) {
  const choice = choices[selected];
  if (!choice || shiftKey) return false;
  // With nothing left to complete, Enter sends.
  if (key === "Enter" && choice.text.toLowerCase() === typed().toLowerCase()) return false;

  if (key === "Enter" || key === "Tab") accept(choice);
  else if (key === "ArrowDown") show(choices, (selected + 1) % choices.length);
  else if (key === "ArrowUp") show(choices, (selected + choices.length - 1) % choices.length);
  else if (key === "Escape") show([]);
  else return false;
  return true;
}

input.addEventListener("input", suggest);
input.addEventListener("click", suggest);
input.addEventListener("keyup", ({ key }) => ["ArrowLeft", "ArrowRight", "Home", "End"].includes(key) && suggest());
input.addEventListener("blur", () => show([]));
// A press on the list must not take the focus, or a phone's keyboard would close.
list.onmousedown = (/** @type {MouseEvent} */ event) => event.preventDefault();
