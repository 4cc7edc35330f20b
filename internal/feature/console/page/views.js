// Which view shows. The address after the # names it, so that Back, a reload and a bookmark all work.

import { byId, el } from "../web/dom.js";
import { showHistory } from "./history.js";
import { showList } from "./parts.js";
import { showSpending } from "./spending.js";
import { showStory } from "./story.js";

/** The views besides "now", each with its tab. */
const views = new Map([["history", [showHistory, "#history"]], ["story", [showStory, "#history"]], ["spending", [showSpending, "#spending"]]]);

/** @type {AbortController | undefined} aborted when the reader leaves the present address */
let visit;

/** Keeps the filters' choices current. The first call opens the view in the address, whose filters need them. */
export function showViews({ status, channels = [] }) {
  const drawChoice = ([value, label]) => el("option", { value }, label);
  const agents = status.profiles.map((profile) => [profile.id, profile.name]);
  const { agent, channel } = byId("history").querySelector("form").elements;
  showList(agent, [["", "Any"], ...agents], drawChoice);
  showList(channel, [["", "Any"], ...channels.map(({ id, label }) => [id, label])], drawChoice);
  showList(byId("spending").querySelector("form").elements.agent, [["", "All agents"], ...agents], drawChoice);
  if (!visit) open();
}

/** @param {boolean} [typed] whether the address was made from the filters, which must then be left as they are being typed */
async function open(typed = false) {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  const [name, query] = location.hash.slice(1).split("?");
  const [show, tab = "#now"] = views.get(name) ?? [];
  const [main, section] = [document.querySelector("main"), byId(show ? name : "needs")];
  const moved = main.dataset.view && main.dataset.view !== section.id;
  main.dataset.view = section.id;
  for (const view of document.querySelectorAll(".view")) view.hidden = view !== section;
  for (const link of byId("views").children) link.ariaCurrent = link.hash === tab ? "page" : null;
  if (moved) {
    section.querySelector("h2").focus();
    scrollTo(0, 0);
  }
  if (!show) return;

  const params = Object.fromEntries(new URLSearchParams(query));
  const form = typed ? null : section.querySelector("form");
  form?.reset();
  for (const field of form?.elements ?? []) {
    if (field.name in params) field.value = params[field.name];
  }
  await show(section, params, signal);
}

for (const form of document.querySelectorAll(".filters")) {
  form.onsubmit = form.onchange = (event) => {
    event.preventDefault();
    if (event.target.type === "search") return; // Text is searched for when the form is sent.
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    history.replaceState(null, "", `#${form.closest(".view").id}?${query}`);
    open(true);
  };
}
addEventListener("hashchange", () => visit && open());
