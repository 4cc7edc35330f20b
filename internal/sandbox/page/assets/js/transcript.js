// The middle of the page: a channel's messages, or a forum's posts.

import { byId, el, setChildren } from "../../web/dom.js";
import { keepingFocus } from "./focus.js";
import { hintButtons } from "./guide.js";
import { historyOf, loadPage, messagesOf } from "./history.js";
import { continues, messageView } from "./message.js";
import { tryTo } from "./notice.js";
import { currentChannel, isForum, isText, on, state, threadsOf } from "./state.js";

/** @import { Channel, Message } from "./types.js" */

/** @type {HTMLElement} */
const list = byId("messages");
/** @type {WeakMap<Message, HTMLElement>} A message that has not changed keeps its node, and so its selection. */
let views = new WeakMap();

const load = () => tryTo("load the messages", () => loadPage(state.channelId));

/** @param {Channel} forum */
function postViews(forum) {
  return threadsOf(forum).map(({ id, name }) => el("a.post", { href: `#${id}`, name: `post-${id}` }, name));
}

/** @param {Channel} channel */
function messageViews(channel) {
  return messagesOf(channel.id).map((message, i, all) => {
    const view = views.get(message) ?? messageView(message);
    views.set(message, view);
    view.classList.toggle("continued", continues(message, all[i - 1]));
    return view;
  });
}

/** @param {Channel} channel */
function welcome(channel) {
  if (isForum(channel)) return [el("h2", {}, "No posts yet"), el("p", {}, "Each post is a conversation of its own. Start one with New post.")];
  if (!isText(channel)) return [el("h2", {}, channel.name), el("p", {}, "Nothing has been said in this thread yet.")];
  return [
    el("h2", {}, `Welcome to #${channel.name}`),
    el("p", {}, "Rehearse with your agents here, with no Discord account. Mention one to wake it."),
    el("div.hints", {}, ...hintButtons()),
  ];
}

function draw() {
  const channel = currentChannel();
  if (!channel) return;
  const nodes = isForum(channel) ? postViews(channel) : messageViews(channel);
  const { loaded, complete } = historyOf(channel.id);
  setChildren(list, nodes);
  byId("scroller").classList.toggle("forum", isForum(channel));
  byId("earlier").hidden = !loaded || complete;
  byId("welcome").hidden = nodes.length > 0 || !(loaded || isForum(channel));
}

on(["open"], () => {
  const channel = currentChannel();
  if (!channel) return;
  byId("welcome").replaceChildren(...welcome(channel));
  draw();
  byId("scroller").scrollTop = 0;
  if (!isForum(channel) && !historyOf(channel.id).loaded) load();
});
on(["guild"], () => {
  views = new WeakMap(); // Mentions and thread links show names that may have changed.
  keepingFocus(draw);
});
on(["messages"], () => keepingFocus(draw));
byId("earlier").onclick = load;
