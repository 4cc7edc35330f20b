// What the history, a chain's story and the spending share.

import { el } from "../web/dom.js";
import { facts, pill, toneOf } from "./parts.js";

const dayAndTime = new Intl.DateTimeFormat([], { weekday: "short", day: "numeric", month: "short", hour: "numeric", minute: "2-digit" });

/** @param {string} time in RFC 3339 */
export const when = (time) => el("time", { dateTime: time }, dayAndTime.format(new Date(time)));

/** @param {number} n */
export const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} share from 0 to 1 */
export const percent = (share) => `${Math.round(share * 100)}%`;

/** A cost in words. "Unknown" alone would not say what is unknown. */
export const costOf = (amount) => `cost: ${amount.text}`;

export const storyLink = (id, ...children) => el("a", { href: `#story?${new URLSearchParams({ id })}` }, ...children);

export const discordLink = (href, text) => href && el("a", { href, target: "_blank", rel: "noreferrer" }, text);

/** A chain in a list. */
export function drawEntry(chain) {
  const title = chain.began ? storyLink(chain.id, chain.text || "(no text)") : "A chain that is no longer stored";
  return el("li.heading.entry", {},
    el("h3.excerpt", { dir: "auto" }, title),
    chain.outcome ? pill(chain.outcome, toneOf(chain.outcome)) : el("span.name", {}, chain.cost.text),
    facts(...startOf(chain), chain.agents && el("bdi", {}, chain.agents.join(", ")), chain.turns && count(chain.turns, "turn"), chain.outcome && costOf(chain.cost)));
}

/** When, by whom and where a chain was started. */
export const startOf = ({ began, starter, place }) => [began && when(began), starter && el("bdi", {}, starter), place && el("bdi", {}, place)];

/**
 * Runs a request of a view, and says in the view's line of progress how it stands.
 * @param {HTMLElement} section
 * @param {AbortSignal} signal
 * @param {() => Promise<string | void>} load returns what the line is to say afterwards
 */
export async function withProgress(section, signal, load) {
  const line = section.querySelector(".progress");
  line.textContent = "Loading…";
  line.classList.remove("fault");
  const [text, failed] = await load().then((text) => [text, false], (error) => [`Cannot show this: ${error.message}`, true]);
  if (signal.aborted) return;
  line.textContent = text ?? "";
  line.classList.toggle("fault", failed);
}

/**
 * Fills a view's list with its first page, and with the next at each press of its button.
 * @param {HTMLElement} section
 * @param {AbortSignal} signal
 * @param {(cursor: string) => Promise<{nodes: HTMLElement[], next?: string}>} fetchPage
 * @param {string} [none] what to say if there is nothing
 */
export async function showPages(section, signal, fetchPage, none) {
  const [list, more] = [section.querySelector(".rows"), section.querySelector(".more")];
  let cursor = "";
  const load = () => withProgress(section, signal, async () => {
    const pressed = document.activeElement === more;
    more.hidden = true;
    let page;
    do { // A search looks at a bounded number of chains, so a page may be empty.
      page = await fetchPage(cursor);
      if (signal.aborted) return;
      cursor = page.next;
    } while (cursor && page.nodes.length === 0);
    list.append(...page.nodes);
    more.hidden = !cursor;
    if (pressed) Object.assign(page.nodes[0] ?? list.lastElementChild, { tabIndex: -1 }).focus();
    return list.children.length === 0 ? none : "";
  });
  list.replaceChildren();
  more.onclick = load;
  await load();
}
