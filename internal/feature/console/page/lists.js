// Runs and jobs.

import { byId, el } from "../web/dom.js";
import { ago, facts, name, pill, showList, toneOf } from "./parts.js";

export function showRunsAndJobs(view) {
  for (const id of ["runs", "jobs"]) {
    const { items = [], more } = view[id];
    showList(byId(id).querySelector("ul"), items, drawItem);
    byId(id).querySelector(".more").textContent = more ? `${more} more are left out.` : "";
  }
}

function drawItem(item) {
  return el("li.heading", {},
    name(item.name),
    pill(item.state, toneOf(item.state)),
    item.text && el("p.excerpt", { dir: "auto", title: item.text }, item.text),
    facts(...(item.facts ?? []).map((fact) => fact && el("bdi", {}, fact)), item.time && ago(item.time), item.next && el("span", {}, "next ", ago(item.next))),
    item.detail && el("p.small.fault", {}, item.detail));
}
