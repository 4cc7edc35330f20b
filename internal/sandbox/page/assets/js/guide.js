// Who is here, what is halted, and what to try.

import { fetchJSON } from "./api.js";
import { fillComposer } from "./composer.js";
import { avatar, byId, el } from "../../web/dom.js";
import { openChannel, showDrawer } from "./navigation.js";
import { currentChannel, isForum, isText, on, state, topChannels } from "./state.js";

/**
 * @typedef {{text: string, purpose: string}} Hint
 * @typedef {{name: string, description: string, adapter: string, state: string}} Profile
 * @typedef {{channel?: string, label: string, by: string}} Halt
 */

/** @type {{hints?: Hint[], profiles?: Profile[], halts?: Halt[], home_flag?: string}} */
let guide = {};

/** @param {string} text */
function suggest(text) {
  const fallback = topChannels().find(isText);
  if (isForum(currentChannel()) && fallback) openChannel(fallback.id);
  showDrawer();
  fillComposer(text);
}

export function hintButtons() {
  return (guide.hints ?? []).map(({ text, purpose }) =>
    el("button.hint", { onclick: () => suggest(text) }, el("span.small", {}, purpose), el("span", {}, text)));
}

/** @param {Profile} profile */
function profileView({ name, description, adapter, state: word }) {
  return el("li", {},
    avatar(name),
    el("div", {},
      el("b", {}, name), " ",
      el("span.tag", {}, adapter === "script" ? "scripted" : adapter), " ",
      el(`span.tag.state.${word}`, {}, word),
      el("p.small", {}, description)));
}

/** @type {(id: string, nodes: Node[]) => void} */
function fillSection(id, nodes) {
  byId(id).replaceChildren(...nodes);
  byId(id).parentElement.hidden = nodes.length === 0;
}

/** Shows the halts that cover the open channel. A channel's halt covers its threads. */
function drawHalts() {
  const { id, parent_id: parent } = currentChannel() ?? {};
  const text = (guide.halts ?? [])
    .filter(({ channel }) => !channel || channel === id || channel === parent)
    .map(({ channel, label, by }) => `Halted by ${by}: ${label}. RESUME ${channel ? (channel === id ? "here" : "there") : "all"} lifts the halt.`)
    .join(" ");
  if (byId("halted").textContent !== text) byId("halted").textContent = text;
}

export async function refreshGuide() {
  const next = await fetchJSON("/assets/guide.json");
  if (JSON.stringify(next) === JSON.stringify(guide)) return;
  const hintsChanged = JSON.stringify(next.hints) !== JSON.stringify(guide.hints);
  guide = next;
  state.homeFlag = guide.home_flag ?? "";
  fillSection("profiles", (guide.profiles ?? []).map(profileView));
  if (hintsChanged) fillSection("hints", hintButtons()); // Otherwise a hint would lose the focus.
  drawHalts();
}

/** A sandbox that does not answer is reported by stayConnected, once. */
export const refreshGuideQuietly = () => refreshGuide().catch(() => {});

on(["open"], drawHalts);
