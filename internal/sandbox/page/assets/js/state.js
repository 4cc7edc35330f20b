// What the page knows of the guild, and the signals that tell views of a change.

/** @import { Channel, Message, Person, Role, User } from "./types.js" */

export const state = {
  /** @type {Person} */
  me: { id: "", username: "", token: "" },
  guildId: "",
  /** What a command needs to reach this sandbox. */
  homeFlag: "",
  /** The open channel or thread. */
  channelId: "",
  /** @type {Map<string, Channel>} */
  channels: new Map(),
  /** @type {Map<string, Role>} */
  roles: new Map(),
  /** @type {Map<string, User>} */
  users: new Map(),
  /** @type {Set<string>} */
  unread: new Set(),
};

/**
 * "guild": a channel, thread or role changed. "open": another channel is shown.
 * "messages": the open channel's messages changed. "unread": the marks changed.
 * @typedef {"guild" | "open" | "messages" | "unread"} Signal
 */
const signals = new EventTarget();

/** @param {Signal} signal */
export const emit = (signal) => signals.dispatchEvent(new Event(signal));

/**
 * @param {Signal[]} names
 * @param {() => void} listener
 */
export function on(names, listener) {
  for (const name of names) signals.addEventListener(name, listener);
}

/** @param {Channel} [channel] */
export const isText = (channel) => channel?.type === 0;

/** @param {Channel} [channel] */
export const isForum = (channel) => channel?.type === 15;

/** @param {Message} message */
export const isEphemeral = (message) => Boolean((message.flags ?? 0) & 64);

/** @param {User} user */
export const nameOf = (user) => user.global_name || user.username;

/** @type {(a: {id: string}, b: {id: string}) => number} Snowflakes are too big for Number. */
export const oldestFirst = (a, b) => a.id.length - b.id.length || a.id.localeCompare(b.id);

export const currentChannel = () => state.channels.get(state.channelId);

/** The channels that are not threads, in the guild's order. */
export function topChannels() {
  return [...state.channels.values()]
    .filter((channel) => isText(channel) || isForum(channel))
    .sort((a, b) => (a.position ?? 0) - (b.position ?? 0) || oldestFirst(a, b));
}

/** @param {Channel} parent */
export function threadsOf(parent) {
  return [...state.channels.values()].filter((thread) => thread.parent_id === parent.id).sort(oldestFirst).reverse();
}
