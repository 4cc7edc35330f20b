// The list of channels with their threads, and the heading of the open one.

import { byId, el, setChildren } from "../../web/dom.js";
import { currentChannel, isForum, isText, on, state, threadsOf, topChannels } from "./state.js";

/** @import { Channel } from "./types.js" */

/** @param {Channel} channel */
function link(channel) {
  const unread = state.unread.has(channel.id);
  const sign = isText(channel) ? "#" : isForum(channel) ? "▤" : "↳";
  return el(unread ? "a.unread" : "a",
    { href: `#${channel.id}`, name: `channel-${channel.id}`, ariaCurrent: channel.id === state.channelId ? "page" : null },
    el("span.sign", { ariaHidden: "true" }, sign),
    el("span.label", {}, channel.name),
    unread && el("span.unseen", {}, " (unread)"));
}

function drawList() {
  const items = topChannels().map((channel) =>
    el("li", {}, link(channel), el("ul", {}, ...threadsOf(channel).map((thread) => el("li", {}, link(thread))))));
  setChildren(byId("channels"), items);
  byId("show-sidebar").classList.toggle("unread", Boolean(byId("channels").querySelector(".unread")));
}

function drawHeading() {
  const channel = currentChannel();
  if (!channel) return;
  const parent = state.channels.get(channel.parent_id ?? "");
  const title = isText(channel) ? `#${channel.name}` : channel.name;
  document.title = `${title} · Postern sandbox`;
  byId("title").textContent = title;
  byId("topic").replaceChildren(parent ? el("a", { href: `#${parent.id}` }, `in #${parent.name}`) : channel.topic ?? "");
  byId("new-thread").hidden = !isText(channel) && !isForum(channel);
  byId("new-thread").textContent = isForum(channel) ? "New post" : "New thread";
}

on(["guild", "open", "unread"], drawList);
on(["guild", "open"], drawHeading);
