// Keeps the page current while it is being looked at.

import { byId } from "../web/dom.js";
import { fetchView, signOut } from "./api.js";
import { showChains } from "./chains.js";
import { showDecisions } from "./decisions.js";
import { showLists } from "./lists.js";
import { order, report } from "./order.js";
import { showStanding, showStatus } from "./status.js";

const pause = 1500;

/** Ends the present pause. */
let hurry = () => {};
/** Something has happened since the last request began. */
let due = false;
/** A button is being pressed. Redrawing it now would lose the click. */
let pressing = false;

async function refresh() {
  let problem = "";
  try {
    const view = await fetchView();
    if (pressing) return;
    for (const section of [showStatus, showChains, showDecisions, showLists]) section(view);
    document.querySelector("main").hidden = false;
  } catch (error) {
    problem = `${error.message} What you see may be out of date; trying again.`;
    document.title = "No contact · Postern console";
    showStanding("No contact", "bad");
  }
  if (byId("connection").textContent !== problem) byId("connection").textContent = problem;
}

function refreshNow() {
  due = true;
  hurry();
}

byId("halt-all").onclick = () => order("halt", ["all"]);
byId("sign-out").onclick = () => signOut().catch((error) => report(`You are still signed in: ${error.message}`, true));
byId("halt-channel").onsubmit = (event) => {
  event.preventDefault();
  order("halt", ["channel", byId("channel").value]);
};
for (const type of ["pointerdown", "pointerup", "pointercancel", "contextmenu", "blur"]) {
  addEventListener(type, (event) => (pressing = type === "pointerdown" && event.target.matches("button")));
}
addEventListener("ordered", refreshNow);
addEventListener("visibilitychange", refreshNow);

for (;;) {
  due = false;
  if (!document.hidden) await refresh();
  if (due) continue;
  await new Promise((resolve) => {
    hurry = resolve;
    if (!document.hidden) setTimeout(resolve, pause);
  });
}
