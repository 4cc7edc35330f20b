// Keeps the page current while it is being looked at.

import { byId } from "../web/dom.js";
import { fetchView, signOut } from "./api.js";
import { showChains } from "./chains.js";
import { showDecisions } from "./decisions.js";
import { showRunsAndJobs } from "./lists.js";
import { runCommand, showResult } from "./command.js";
import { showState, showStatus } from "./status.js";

const pollMs = 1500;

/** Ends the present pause. */
let endPause = () => {};
/** Set if a command was sent, or the tab was shown, during the last request. */
let refreshAgain = false;
/** A button is being pressed. Redrawing it now would lose the click. */
let pressing = false;

async function refresh() {
  let problem = "";
  try {
    const view = await fetchView();
    if (pressing) return;
    for (const section of [showStatus, showChains, showDecisions, showRunsAndJobs]) section(view);
    document.querySelector("main").hidden = false;
  } catch (error) {
    problem = `${error.message} What you see may be out of date; trying again.`;
    document.title = "No contact · Postern console";
    showState("No contact", "bad");
  }
  if (byId("connection").textContent !== problem) byId("connection").textContent = problem;
}

function refreshNow() {
  refreshAgain = true;
  endPause();
}

byId("halt-all").onclick = () => runCommand("halt", ["all"]);
byId("sign-out").onclick = () => signOut().catch((error) => showResult(`You are still signed in: ${error.message}`, true));
byId("halt-channel").onsubmit = (event) => {
  event.preventDefault();
  runCommand("halt", ["channel", byId("channel").value]);
};
for (const type of ["pointerdown", "pointerup", "pointercancel", "contextmenu", "blur"]) {
  addEventListener(type, (event) => (pressing = type === "pointerdown" && event.target.matches("button")));
}
addEventListener("commandsent", refreshNow);
addEventListener("visibilitychange", refreshNow);

for (;;) {
  refreshAgain = false;
  if (!document.hidden) await refresh();
  if (refreshAgain) continue;
  await new Promise((resolve) => {
    endPause = resolve;
    if (!document.hidden) setTimeout(resolve, pollMs);
  });
}
