// A column for each day, stacked by agent, under the line of a limit.

import { el } from "../web/dom.js";
import { name } from "./parts.js";

/** How many colours spending.css has. Agents past the last share it. */
const colours = 8;
const colourOf = (rank) => `series-${Math.min(rank, colours - 1)}`;

const formats = {
  usd: new Intl.NumberFormat("en", { style: "currency", currency: "USD", maximumFractionDigits: 4, trailingZeroDisplay: "stripIfInteger" }),
  tokens: new Intl.NumberFormat([], { notation: "compact", maximumSignificantDigits: 3 }),
};
const dayFormat = new Intl.DateTimeFormat([], { day: "numeric", month: "short", timeZone: "UTC" });

/** @param {number} rank of an agent, the dearest first */
export const swatch = (rank) => el(`span.swatch.${colourOf(rank)}`);

/**
 * @param {object[]} days
 * @param {{id: string, name: string, rank: number}[]} agents those to draw
 * @param {"usd" | "tokens"} unit
 * @param {{key: string, max: number}} [limit]
 */
export function drawChart(days, agents, unit, limit) {
  const { format } = formats[unit];
  const valueOf = (day, agent) => day.agents[agent.id]?.[unit] ?? 0;
  const isUnknown = (day) => unit === "usd" && agents.some(({ id }) => day.agents[id]?.unknown);
  const most = Math.max(...days.map((day) => agents.reduce((sum, agent) => sum + valueOf(day, agent), 0)));
  const top = roundUp(Math.max(most, limit?.max ?? 0) || 1);
  const sized = (node, value) => {
    node.style.setProperty("--share", value / top);
    return node;
  };
  const drawDay = (day) => el("div.column", {},
    ...agents.filter((agent) => valueOf(day, agent) > 0).map((agent) =>
      sized(el(`span.${colourOf(agent.rank)}`, { title: `${day.date}, ${agent.name}: ${format(valueOf(day, agent))}` }), valueOf(day, agent))),
    isUnknown(day) && el("span.unknown", { title: `${day.date}: some cost is unknown` }));

  return el("figure.chart", {},
    el("div.plot", { role: "img", ariaLabel: `A chart of ${days.length} days. The highest is ${format(most)}, of what is known. The figures follow.` },
      ...[0, top / 2, top].map((value) => sized(el("span.tick.small", {}, format(value)), value)),
      el("div.columns", {}, ...days.map(drawDay)),
      limit && sized(el("span.ceiling"), limit.max)),
    el("p.dates.small", {}, ...[days[0], days.at(-1)].map((day) => el("span", {}, dayFormat.format(new Date(day.date))))),
    el("figcaption.small", {},
      ...agents.map((agent) => el("span", {}, swatch(agent.rank), name(agent.name))),
      days.some(isUnknown) && el("span", {}, el("span.swatch.unknown"), "Cost unknown, not to scale"),
      limit && el("span", {}, el("span.swatch.line"), `Today's limit: ${format(limit.max)}`)));
}

/** Returns the next round number above a value, which leaves room for the mark of an unknown cost. */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return [1.2, 1.6, 2, 3, 4, 6, 8, 10, 12].map((step) => step * power).find((round) => round >= value * 1.1);
}
