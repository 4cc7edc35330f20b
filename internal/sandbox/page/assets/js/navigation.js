// Which channel is open, and the drawers that hold the side lists on a narrow screen.
// The URL names the channel, so links, Back and reloading all work.

import { byId } from "../../web/dom.js";
import { focusChannel } from "./focus.js";
import { emit, isText, state, topChannels } from "./state.js";

const drawers = [byId("show-sidebar"), byId("show-guide")];

/** Opens the channel in the URL, or failing that the first one. */
export function openFromURL() {
  const channel = state.channels.get(location.hash.slice(1)) ?? topChannels().find(isText);
  const before = state.channelId;
  state.channelId = channel?.id ?? "";
  state.unread.delete(state.channelId);
  emit("open");
  if (state.channelId !== before) focusChannel();
}

/** @param {string} id */
export function openChannel(id) {
  history.pushState(null, "", `#${id}`);
  openFromURL();
}

/** @param {HTMLElement} [opener] the button of the one drawer to show */
export function showDrawer(opener) {
  for (const button of drawers) {
    const drawer = byId(button.getAttribute("aria-controls"));
    const open = button === opener;
    if (!open && drawer.matches(".open:focus-within")) button.focus();
    button.ariaExpanded = String(open);
    drawer.classList.toggle("open", open);
    if (open) drawer.querySelector("a, button")?.focus();
  }
}

for (const button of drawers) button.onclick = () => showDrawer(button);
byId("backdrop").onclick = () => showDrawer();
byId("channels").onclick = () => showDrawer();
addEventListener("keydown", (event) => event.key === "Escape" && showDrawer());
addEventListener("hashchange", openFromURL);
