// Keeps the page connected as the chosen person. The views start when they are imported.

import "./channels.js";
import "./transcript.js";
import { fetchJSON } from "./api.js";
import { byId, el } from "../../web/dom.js";
import { applyEvent } from "./events.js";
import { session } from "./gateway.js";
import { refreshGuide, refreshGuideQuietly } from "./guide.js";
import { showConnection } from "./notice.js";
import { state } from "./state.js";

const firstRetryMs = 500;
const lastRetryMs = 5000;
const guideRefreshMs = 3000;

/** @type {HTMLSelectElement} */
const personSelect = byId("person");
let retryMs = firstRetryMs;
let switching = new AbortController();

/** Asks again before each session, since a restarted sandbox has new tokens. */
async function choosePerson() {
  /** @type {import("./types.js").Person[]} */
  const people = await fetchJSON("/sandbox/people");
  state.me = people.find(({ username }) => username === sessionStorage.getItem("person")) ?? people[0];
  personSelect.replaceChildren(...people.map(({ username }) => el("option", { value: username }, username)));
  personSelect.value = state.me.username;
}

/** @type {(type: string, data: any) => void} */
function onEvent(type, data) {
  applyEvent(type, data);
  if (type === "GUILD_CREATE") {
    retryMs = firstRetryMs;
    showConnection("");
  }
}

async function stayConnected() {
  for (;;) {
    switching = new AbortController();
    const { signal } = switching;
    let reason = "the connection was closed.";
    try {
      await Promise.all([choosePerson(), refreshGuide()]);
      if (!signal.aborted) await session(state.me.token, onEvent, signal);
    } catch (error) {
      reason = /** @type {Error} */ (error).message;
    }
    if (signal.aborted) continue;

    showConnection(`Reconnecting: ${reason}`);
    await new Promise((resolve) => setTimeout(resolve, retryMs));
    retryMs = Math.min(retryMs * 2, lastRetryMs);
  }
}

personSelect.onchange = () => {
  sessionStorage.setItem("person", personSelect.value);
  showConnection(`Connecting as ${personSelect.value}…`);
  switching.abort();
};
setInterval(() => document.hidden || refreshGuideQuietly(), guideRefreshMs);
stayConnected();
