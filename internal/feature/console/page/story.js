// One chain, turn by turn.

import { el } from "../web/dom.js";
import { fetchData } from "./api.js";
import { facts, name, pill, toneOf } from "./parts.js";
import { costOf, count, discordLink, percent, showPages, startOf, when } from "./report.js";

/** How much of a long message shows until the rest is asked for. */
const previewLetters = 600;

export function showStory(section, { id }, signal) {
  const summary = section.querySelector(".summary");
  summary.replaceChildren();
  /** What has been shown, so that a reply is not repeated as the next turn's question. */
  const shown = new Set();
  return showPages(section, signal, async (skip) => {
    const story = await fetchData(`chain/${encodeURIComponent(id)}`, { skip });
    signal.throwIfAborted();
    summary.replaceChildren(el("h3.excerpt", { dir: "auto" }, story.text || "(no text)"), facts(...startOf(story), ...spent(story.cost)));
    return { nodes: story.steps.map((step) => drawStep(step, shown)), next: story.next };
  });
}

const spent = (cost) => [costOf(cost), cost.tokens && count(cost.tokens, "token"), cost.cached > 0 && `${percent(cost.cached)} of input cached`];

function drawStep(step, shown) {
  const asked = !shown.has(step.asked) && step.asked;
  shown.add(step.reply);
  return el("li.heading.step", {},
    step.from ? el("h4", {}, el("bdi", {}, step.from), " → ", name(step.to)) : el("h4", {}, name(step.to), " posts"),
    pill(!step.from && step.state === "replied" ? "posted" : step.state, toneOf(step.state)),
    facts(when(step.started ?? step.updated), step.place && el("bdi", {}, step.place), ...(step.from ? [took(step), ...spent(step.cost)] : [])),
    asked && drawText("p.quote", asked),
    step.tools && el("details", {},
      el("summary.small", {}, `Used ${count(step.tools.length, "tool")}`),
      el("ul", {}, ...step.tools.map((tool) => el("li", {}, el("code", {}, tool))))),
    step.reply && drawText("p.said", step.reply),
    step.detail && el("p.small", { className: toneOf(step.state) === "bad" ? "fault" : "" }, step.detail),
    facts(discordLink(step.link, "Open in Discord"), discordLink(step.reply_link, "Open the reply")));
}

/** Draws a message. A long one is folded, so that the turns after it stay in reach. */
function drawText(spec, text) {
  const letters = [...text];
  if (letters.length < 2 * previewLetters) return el(spec, { dir: "auto" }, text);
  const unfold = () => Object.assign(paragraph, { textContent: text, tabIndex: -1 }).focus({ preventScroll: true });
  const paragraph = el(spec, { dir: "auto" }, `${letters.slice(0, previewLetters).join("")}… `,
    el("button.unfold.quiet.small", { onclick: unfold }, `Show all ${count(letters.length, "character")}`));
  return paragraph;
}

function took({ state, started, updated }) {
  if (!started || ["busy", "warning"].includes(toneOf(state))) return "";
  const seconds = (Date.parse(updated) - Date.parse(started)) / 1000;
  return seconds < 90 ? `took ${seconds.toFixed(seconds < 10 ? 1 : 0)} s` : `took ${Math.round(seconds / 60)} min`;
}
