// Applies the gateway's events to the page's state.

import { byId } from "../../web/dom.js";
import { refreshGuideQuietly } from "./guide.js";
import { addMessage, forgetHistories, reviseMessage } from "./history.js";
import { markdown } from "./markdown.js";
import { openFromURL } from "./navigation.js";
import { announce } from "./notice.js";
import { emit, isEphemeral, nameOf, state } from "./state.js";
import { startTyping, stopTyping } from "./typing.js";

/** @import { Channel, Message, Role, User } from "./types.js" */
/** @typedef {{channel_id: string, message_id: string, user_id: string, emoji: {name: string}}} ReactionEvent */

/** @type {Record<string, (data: any) => void>} */
const handlers = {
  GUILD_CREATE: loadGuild,
  GUILD_ROLE_CREATE: putRole,
  GUILD_ROLE_UPDATE: putRole,
  GUILD_ROLE_DELETE: dropRole,
  CHANNEL_CREATE: putChannel,
  CHANNEL_UPDATE: putChannel,
  CHANNEL_DELETE: dropChannel,
  THREAD_CREATE: putChannel,
  THREAD_UPDATE: putChannel,
  THREAD_DELETE: dropChannel,
  MESSAGE_CREATE: receive,
  // Discord leaves reactions out of an update, or gives them as another user sees them.
  MESSAGE_UPDATE: (m) => reviseMessage(m.channel_id, m.id, (old) => ({ ...old, ...m, reactions: old.reactions })),
  MESSAGE_DELETE: (m) => reviseMessage(m.channel_id, m.id, () => null),
  MESSAGE_REACTION_ADD: (event) => countReaction(event, +1),
  MESSAGE_REACTION_REMOVE: (event) => countReaction(event, -1),
  TYPING_START: (event) => startTyping(event.channel_id, event.user_id),
};

/** @type {(type: string, data: any) => void} */
export const applyEvent = (type, data) => handlers[type]?.(data);

/** @param {{id: string, channels: Channel[], threads: Channel[], roles: Role[], members: {user: User}[]}} guild */
function loadGuild(guild) {
  state.guildId = guild.id;
  state.channels = new Map([...guild.channels, ...guild.threads].map((channel) => [channel.id, channel]));
  state.roles = new Map(guild.roles.map((role) => [role.id, role]));
  state.users = new Map(guild.members.map(({ user }) => [user.id, user]));
  forgetHistories();
  openFromURL();
  emit("guild");
}

/** @param {{role: Role}} event */
function putRole({ role }) {
  state.roles.set(role.id, role);
  emit("guild");
}

/** @param {{role_id: string}} event */
function dropRole(event) {
  state.roles.delete(event.role_id);
  emit("guild");
}

/** @param {Channel} channel */
export function putChannel(channel) {
  state.channels.set(channel.id, channel);
  emit("guild");
}

/** @param {Channel} channel */
function dropChannel(channel) {
  state.channels.delete(channel.id);
  if (channel.id === state.channelId) openFromURL();
  emit("guild");
}

/** @param {Message} message */
function receive(message) {
  const { author, channel_id: channelId } = message;
  if (!message.webhook_id) state.users.set(author.id, author);
  addMessage(message);
  stopTyping(channelId, message.application_id ?? author.id); // The bot types for its personas.
  if (author.id === state.me.id) return;

  if (!message.webhook_id) refreshGuideQuietly(); // A notice may tell of a halt or its end.
  if (channelId === state.channelId) {
    if (isEphemeral(message)) byId("scroller").scrollTop = 0; // It answers what the person has just done.
    announce(`${nameOf(author)}: ${screenReaderText(message.content)}`);
  } else {
    state.unread.add(channelId);
    emit("unread");
  }
}

/** @param {string} content */
function screenReaderText(content) {
  const text = markdown(content);
  for (const spoiler of text.querySelectorAll(".spoiler")) spoiler.replaceWith("(spoiler)");
  return [...text.children].map((block) => block.textContent).join(" ");
}

/**
 * @param {ReactionEvent} event
 * @param {1 | -1} step
 */
function countReaction({ channel_id, message_id, user_id, emoji }, step) {
  reviseMessage(channel_id, message_id, (old) => {
    const reactions = new Map(old.reactions?.map((reaction) => [reaction.emoji.name, reaction]));
    const { count = 0, me = false } = reactions.get(emoji.name) ?? {};
    reactions.set(emoji.name, { emoji, count: count + step, me: user_id === state.me.id ? step > 0 : me });
    return { ...old, reactions: [...reactions.values()].filter((reaction) => reaction.count > 0) };
  });
}
