// Keeps the page current while it is being looked at.

import { byId } from "../web/dom.js";
import { fetchView, signOut } from "./api.js";
import { showChains } from "./chains.js";
import { showDecisions } from "./decisions.js";
import { showRunsAndJobs } from "./lists.js";
import { showNeeds } from "./needs.js";
import { runCommand, showResult } from "./command.js";
import { showState, showStatus } from "./status.js";
import { mustStandStill, redraw } from "./still.js";
import { showViews } from "./views.js";

const pollMs = 1500;
/** How long a request may take before the page says that what it shows is old. */
const staleMs = 3000;

/** Ends the present pause. */
let endPause = () => {};
/** Set if a command was sent, or the tab was shown, during the last request. */
let refreshAgain = false;

async function refresh() {
  const slow = AbortSignal.timeout(staleMs);
  slow.onabort = () => showContact("Postern is slow to answer.");
  try {
    const view = await fetchView();
    if (mustStandStill()) return;
    redraw(() => {
      for (const section of [showStatus, showChains, showDecisions, showRunsAndJobs, showNeeds, showViews]) section(view);
    });
    document.querySelector("main").hidden = false;
    showContact("");
  } catch (error) {
    showContact(error.message);
  } finally {
    slow.onabort = null;
  }
}

/** @param {string} problem empty while Postern answers. Otherwise the page turns grey. */
function showContact(problem) {
  const text = problem && `${problem} What you see may be out of date; trying again.`;
  if (byId("connection").textContent !== text) byId("connection").textContent = text;
  if (!problem) return;
  document.title = "No contact · Postern console";
  showState("No contact", "bad");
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
