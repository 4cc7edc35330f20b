// What the last days have cost.

import { el } from "../web/dom.js";
import { fetchData } from "./api.js";
import { drawChart, swatch } from "./chart.js";
import { name } from "./parts.js";
import { drawEntry, percent, withProgress } from "./report.js";

export function showSpending(section, { days = "14", unit = "usd", agent = "" }, signal) {
  return withProgress(section, signal, async () => {
    const { total, agents = [], limits = [], dearest = [], days: byDay } = await fetchData("spending", { days });
    signal.throwIfAborted();
    const charted = agents.map((a, rank) => ({ ...a, rank })).filter(({ id }) => !agent || id === agent);
    const limit = limits.find((l) => l.agent === agent && l.unit === unit);
    section.querySelector(".report").replaceChildren(
      el("dl.figures", {}, figure("Cost", total.text), figure("Tokens", tokens(total)), figure("Input read from a cache", cached(total))),
      part("By day, in UTC", el("div.card.padded", {},
        drawChart(byDay, charted, unit, limit),
        el("details", {}, el("summary.small", {}, "The same in figures"), drawTable("Day", byDay.toReversed().flatMap((day) => dayRows(day, charted)))))),
      part("Today's limits", limits.length > 0
        ? el("ul.card.rows", {}, ...limits.map(drawLimit))
        : el("p.small", {}, "No daily limit is set. ", el("code", {}, "POSTERN_MAX_COST_PER_DAY"), " sets one for all agents.")),
      part("By agent", agents.length > 0
        ? el("div.card.padded", {}, drawTable("Agent", agents.map((a, rank) => [[swatch(rank), name(a.name)], a.total])))
        : el("p.small", {}, "Nothing is recorded in this period.")),
      part("Dearest chains", dearest.length > 0
        ? el("ul.card.rows", {}, ...dearest.map(drawEntry))
        : el("p.small", {}, "No chain of this period has a known cost.")));
  });
}

const tokens = (amount) => (amount.tokens ? amount.tokens.toLocaleString() : amount.unknown ? "unknown" : "0");
const cached = (amount) => (amount.cached === undefined ? "–" : percent(amount.cached));
const figure = (term, value) => el("div.card", {}, el("dt.small", {}, term), el("dd", {}, value));
const part = (title, content) => el("div.part", {}, el("h3.title", {}, title), content);
const dayRows = (day, agents) => agents.filter(({ id }) => day.agents[id]).map((a) => [[`${day.date} `, name(a.name)], day.agents[a.id]]);

/** @param {[(Node | string)[], object][]} rows each a label and an amount */
function drawTable(heading, rows) {
  return el("div.scrolls", { tabIndex: 0, role: "group", ariaLabel: `Spending by ${heading.toLowerCase()}` }, el("table", {},
    el("thead", {}, el("tr", {}, ...[heading, "Cost", "Tokens", "Cached"].map((text) => el("th", { scope: "col" }, text)))),
    el("tbody", {}, ...rows.map(([label, amount]) => el("tr", {},
      el("th", { scope: "row" }, ...label), ...[amount.text, tokens(amount), cached(amount)].map((text) => el("td", {}, text)))))));
}

function drawLimit({ key, text, used }) {
  const gauge = el(`span.gauge.${used >= 1 ? "bad" : used >= 0.8 ? "warning" : "good"}`);
  gauge.style.setProperty("--share", Math.min(used, 1));
  return el("li.limit", {}, el("p", {}, text), el("p.budget", {}, gauge, el("span.small", {}, `${percent(used)} of `, el("code", {}, key))));
}
