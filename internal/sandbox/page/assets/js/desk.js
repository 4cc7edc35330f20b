// Keeps "Mail and jobs" current while a job runs. A card that has not changed stays as the reader left it.

import { byId, el, setChildren } from "../../web/dom.js";

const pollMs = 1000;

async function refresh() {
  const response = await fetch("/mail");
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const list of [byId("jobs"), byId("mail")]) {
    const old = Map.groupBy(list.children, (card) => card.textContent);
    setChildren(list, [...fresh.getElementById(list.id).children].map((card) => old.get(card.textContent)?.shift() ?? card));
  }
}

try {
  while (byId("jobs").querySelector("button:disabled")) {
    await new Promise((resolve) => setTimeout(resolve, pollMs));
    await refresh();
  }
} catch {
  byId("jobs").before(el("p.notice", { role: "alert" }, "The sandbox does not answer. Is it still running?"));
}
