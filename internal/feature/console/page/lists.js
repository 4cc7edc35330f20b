// Runs and jobs.

import { byId, el } from "../web/dom.js";
import { timestamp } from "../web/time.js";
import { ago, facts, name, pill, showList, toneOf } from "./parts.js";

/** How many items of a list show until the rest is asked for. */
const previewItems = 10;

/** @type {Set<string>} the lists that the reader has unfolded */
const unfolded = new Set();

export function showRunsAndJobs(view) {
  for (const id of ["runs", "jobs"]) showItems(id, view[id]);
}

function showItems(id, { items = [], more }) {
  const shown = unfolded.has(id) ? items : items.slice(0, previewItems);
  const list = byId(id).querySelector("ul");
  showList(list, shown, drawItem);
  byId(id).querySelector(".more").textContent = more && shown === items ? `${more} more are left out.` : "";
  Object.assign(byId(id).querySelector(".unfold"), {
    hidden: shown.length === items.length,
    textContent: `Show ${items.length - shown.length} more`,
    onclick() {
      unfolded.add(id);
      showItems(id, { items, more });
      Object.assign(list.children[previewItems], { tabIndex: -1 }).focus();
    },
  });
}

function drawItem(item) {
  return el("li.heading", {},
    name(item.name),
    pill(item.state, toneOf(item.state)),
    item.text && el("p.excerpt", { dir: "auto", title: item.text }, item.text),
    facts(...(item.facts ?? []).map((fact) => fact && el("bdi", {}, fact)), item.time && ago(item.time), item.next && el("span", {}, "next on ", timestamp(new Date(item.next)))),
    item.detail && el("p.small.fault", {}, item.detail));
}
