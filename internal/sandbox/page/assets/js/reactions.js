// Reactions under a message.

import { api, messagePath } from "./api.js";
import { el } from "../../web/dom.js";
import { tryTo } from "./notice.js";

/** @import { Message } from "./types.js" */

/** @type {(message: Message, emoji: string) => void} */
export function toggleReaction(message, emoji) {
  const mine = message.reactions?.some((reaction) => reaction.me && reaction.emoji.name === emoji);
  const path = `${messagePath(message)}/reactions/${encodeURIComponent(emoji)}/@me`;
  tryTo("react", () => api(mine ? "DELETE" : "PUT", path));
}

/** @param {Message} message */
export function reactionRow(message) {
  return el("div.row", {}, ...(message.reactions ?? []).map(({ emoji, count, me }) =>
    el("button.reaction", {
      name: `${message.id}-${emoji.name}`,
      ariaPressed: String(me),
      onclick: () => toggleReaction(message, emoji.name),
    }, `${emoji.name} ${count}`)));
}
