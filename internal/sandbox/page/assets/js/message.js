// One message.

import { attachmentViews } from "./attachments.js";
import { avatar, el } from "../../web/dom.js";
import { inline } from "./inline.js";
import { pressButton } from "./interactions.js";
import { markdown } from "./markdown.js";
import { openMenu } from "./menu.js";
import { tryTo } from "./notice.js";
import { reactionRow } from "./reactions.js";
import { isEphemeral, nameOf, state } from "./state.js";
import { timestamp } from "../../web/time.js";

/** @import { Component, Message } from "./types.js" */

const Type = { plain: 0, threadCreated: 18, reply: 19, threadStarter: 21 };
const loadingFlag = 1 << 7;
const groupMs = 5 * 60_000;
/** @type {Record<number, string>} */
const buttonStyles = { 1: "button.primary", 3: "button.primary", 4: "button.danger" };

/**
 * Whether a message goes under the heading of the one before it.
 * Personas share their webhook's id, so the name counts too.
 * @type {(message: Message, previous?: Message) => boolean}
 */
export function continues(message, previous) {
  return previous?.type === Type.plain && message.type === Type.plain &&
    previous.author.id === message.author.id && previous.author.username === message.author.username &&
    Date.parse(message.timestamp) - Date.parse(previous.timestamp) < groupMs;
}

/**
 * @param {Message} message
 * @returns {HTMLElement}
 */
export function messageView(message) {
  // A thread's first message only points at the one from which it was started.
  const shown = (message.type === Type.threadStarter && message.referenced_message) || message;
  const name = nameOf(shown.author);
  const thread = message.id !== message.channel_id && state.channels.get(message.id);
  const more = el("button.more.quiet", { name: `${message.id}-menu`, ariaLabel: `Actions for the message from ${name}` }, "⋯");
  more.onclick = () => openMenu(message, more);

  return el(isEphemeral(message) ? "article.message.ephemeral" : "article.message", { id: `message-${message.id}` },
    message.type === Type.reply && replyLine(message.referenced_message),
    avatar(name),
    el("div.byline", {},
      el("b.author", {}, name),
      shown.author.bot && el("span.tag", {}, "APP"),
      timestamp(new Date(shown.timestamp), "t")),
    el("div.body", {},
      content(shown),
      homeNote(shown),
      shown.edited_timestamp && el("div.small", {}, "(edited)"),
      ...attachmentViews(shown),
      ...(message.components ?? []).map((row) => buttonRow(row, message)),
      reactionRow(message),
      thread && el("a.thread", { href: `#${thread.id}` }, `↳ ${thread.name}`),
      isEphemeral(message) && el("div.small", {}, "Only you can see this")),
    more);
}

/** @param {Message} message */
function content(message) {
  if ((message.flags ?? 0) & loadingFlag) return el("div.small", {}, "Thinking…");
  if (message.type === Type.threadCreated) return el("div.small", {}, `Started a thread: ${message.content}`);
  return markdown(message.content);
}

/**
 * A remedy names a command without a home, and so would miss this sandbox.
 * @param {Message} message
 */
function homeNote({ author, content }) {
  return state.homeFlag && author.bot && content.includes("`postern ") &&
    el("p.small.home", {}, "For this sandbox, add ", el("code", {}, state.homeFlag), " to the command.");
}

/** @param {Message | null} [original] */
function replyLine(original) {
  if (!original) return el("div.reply", {}, "The original message was deleted");
  const jump = () => document.getElementById(`message-${original.id}`)?.scrollIntoView({ block: "center" });
  return el("button.reply", { onclick: jump },
    el("b", {}, nameOf(original.author)), " ", el("span", { inert: true }, inline(original.content || "(attachment)")));
}

/** @type {(row: Component, message: Message) => HTMLElement} */
function buttonRow(row, message) {
  const buttons = (row.components ?? []).filter((component) => component.label && component.custom_id);
  let pressing = false;
  /** @type {(button: Component, click: MouseEvent) => Promise<void>} */
  async function press(button, click) {
    if (pressing || click.detail > 1) return; // A double click is one press.
    pressing = true;
    await tryTo(`press ${button.label}`, () => pressButton(button, message));
    pressing = false;
  }
  return el("div.row.buttons", {}, ...buttons.map((button) =>
    el(buttonStyles[button.style ?? 0] ?? "button", {
      name: `${message.id}-${button.custom_id}`,
      disabled: Boolean(button.disabled),
      onclick: (/** @type {MouseEvent} */ click) => press(button, click),
    }, button.label)));
}
