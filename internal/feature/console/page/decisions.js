// The latest messages, with whom each woke and why.

import { byId, el } from "../web/dom.js";
import { ago, facts, name, showList } from "./parts.js";

export function showDecisions({ messages = [] }) {
  showList(byId("decisions").querySelector("ul"), messages, drawMessage);
}

function drawMessage(message) {
  // Profiles with the same decision share a line. Addressed profiles come first.
  const alike = Map.groupBy(message.decisions ?? [], (d) => JSON.stringify([toneOf(d), d.rule, d.key, d.file]));
  const weight = ([d]) => ["bad", "good", "idle"].indexOf(toneOf(d));
  return el("li.message", {},
    facts(name(message.author.name), message.place && el("bdi", {}, message.place), ago(message.time)),
    el("p.excerpt", { dir: "auto", title: message.text }, message.text || "(no text)"),
    el("ul", {}, ...[...alike.values()].sort((a, b) => weight(a) - weight(b)).map(drawDecision)));
}

const toneOf = ({ woken, addressed }) => (woken ? "good" : addressed ? "bad" : "idle");

function drawDecision(alike) {
  const { woken, rule, key, file } = alike[0];
  return el(`li.decision.${toneOf(alike[0])}`, {},
    ...alike.flatMap((d, i) => [i > 0 && ", ", name(d.name)]),
    ` ${woken ? "woken" : "not woken"}: ${rule}`,
    key && el("span.setting", {}, " (", el("code", {}, key), `, from ${file ?? "the root settings"})`),
    !key && file && ` (${file})`);
}
