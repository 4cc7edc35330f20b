// The chains that match the filters, newest first.

import { fetchData } from "./api.js";
import { drawEntry, showPages } from "./report.js";

export function showHistory(section, { day, ...filters }, signal) {
  return showPages(section, signal, async (before) => {
    const { chains = [], next } = await fetchData("history", { ...filters, ...(day && boundsOf(day)), before });
    return { nodes: chains.map(drawEntry), next };
  }, "No stored chain matches.");
}

/** A day runs from midnight to midnight where the reader is. */
function boundsOf(day) {
  const [since, until] = [new Date(`${day}T00:00`), new Date(`${day}T24:00`)];
  return { since: since.toISOString(), until: until.toISOString() };
}
