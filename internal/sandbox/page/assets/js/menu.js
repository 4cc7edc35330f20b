// What can be done with a message.

import { api, messagePath } from "./api.js";
import { startEdit, startReply } from "./composer.js";
import { byId, el } from "../../web/dom.js";
import { CommandType, listCommands, runMessageCommand } from "./interactions.js";
import { announce, tryTo } from "./notice.js";
import { toggleReaction } from "./reactions.js";
import { currentChannel, isEphemeral, isText, state } from "./state.js";
import { askForThread } from "./threads.js";

/** @import { Command, Message } from "./types.js" */

const emojis = ["👍", "👎", "❤️", "🎉", "👀", "✅"];
const margin = 8;
/** @type {HTMLElement} */
const menu = byId("menu");

/** @type {(label: string, action: () => void) => HTMLElement} */
function item(label, action) {
  const onclick = () => {
    menu.hidePopover();
    action();
  };
  return el("button.quiet", { onclick }, label);
}

/** @type {(message: Message, commands: Command[]) => (HTMLElement | false)[]} */
function items(message, commands) {
  const copy = item("Copy ID", () => tryTo(`copy the ID ${message.id}`, async () => {
    await navigator.clipboard.writeText(message.id);
    announce("Copied");
  }));
  if (isEphemeral(message)) return [copy];

  const mine = message.author.id === state.me.id;
  return [
    el("div.emojis", {}, ...emojis.map((emoji) => item(emoji, () => toggleReaction(message, emoji)))),
    item("Reply", () => startReply(message)),
    isText(currentChannel()) && !state.channels.has(message.id) && item("Start a thread", () => askForThread(message)),
    mine && item("Edit", () => startEdit(message)),
    mine && item("Delete", () => tryTo("delete the message", () => api("DELETE", messagePath(message)))),
    ...commands.map((command) => item(command.name, () => tryTo(`run ${command.name}`, () => runMessageCommand(command, message)))),
    copy,
  ];
}

/** @type {(message: Message, opener: HTMLElement) => Promise<void>} */
export async function openMenu(message, opener) {
  const { bottom, right } = opener.getBoundingClientRect();
  /** @type {Command[]} */
  let commands = [];
  await tryTo("list the commands", async () => (commands = await listCommands(CommandType.message)));

  menu.replaceChildren(...items(message, commands).filter((node) => node !== false));
  // The browser gives the focus to this button now, and back to the opener on closing.
  menu.querySelector("button")?.setAttribute("autofocus", "");
  menu.showPopover();
  menu.style.top = `${Math.max(margin, Math.min(bottom, innerHeight - menu.offsetHeight - margin))}px`;
  menu.style.left = `${Math.max(margin, right - menu.offsetWidth)}px`;
}
