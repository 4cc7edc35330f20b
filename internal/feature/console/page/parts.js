// Small pieces that several sections use.

import { el, setChildren } from "../web/dom.js";
import { timestamp } from "../web/time.js";

/** @type {WeakMap<Element, string>} what each node was drawn from */
const sources = new WeakMap();

/**
 * Makes a list show items. The node of an item that has not changed stays in
 * place, and with it a selection, the focus or an open menu.
 * @template T
 * @param {HTMLElement} list
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} draw
 */
export function showList(list, items, draw) {
  const old = new Map([...list.children].map((node) => [sources.get(node), node]));
  const nodes = items.map((item) => {
    const source = JSON.stringify(item);
    const node = old.get(source) ?? draw(item);
    old.delete(source);
    sources.set(node, source);
    return node;
  });
  setChildren(list, nodes);
}

/**
 * A name, isolated so that right-to-left text cannot reorder what is around it.
 * @param {string} text
 */
export const name = (text) => el("bdi.name", {}, text);

/** @param {string} time in RFC 3339 */
export const ago = (time) => timestamp(new Date(time), "R");

const tones = {
  good: ["replied", "done", "succeeded"],
  busy: ["waiting", "queued", "running", "posting"],
  warning: ["held", "asking", "uncertain", "lost", "warning"],
  bad: ["failed", "undelivered", "timed out", "halted", "off"],
};

/** @param {string} state of a turn, a chain, a run or a job */
export const toneOf = (state) => Object.keys(tones).find((tone) => tones[tone].includes(state)) ?? "idle";

/**
 * @param {string} text
 * @param {"good" | "busy" | "warning" | "bad" | "idle"} tone
 */
export const pill = (text, tone) => el(`span.pill.${tone}`, {}, text);

/**
 * Small print, with a dot between the parts that are there.
 * @param {...(Node | string | false | undefined)} parts
 */
export const facts = (...parts) => el("p.small.facts", {}, ...parts.filter(Boolean).flatMap((part, i) => [i > 0 && " · ", part]));
