// Who is typing where.

import { byId } from "../../web/dom.js";
import { nameOf, on, state } from "./state.js";

const typingMs = 10_000;

/** @type {Map<string, {channelId: string, userId: string, timer: number}>} */
const typists = new Map();

/** @type {(channelId: string, userId: string) => void} */
export function startTyping(channelId, userId) {
  stopTyping(channelId, userId);
  const timer = setTimeout(stopTyping, typingMs, channelId, userId);
  typists.set(`${channelId}/${userId}`, { channelId, userId, timer });
  draw();
}

/** @type {(channelId: string, userId: string) => void} */
export function stopTyping(channelId, userId) {
  clearTimeout(typists.get(`${channelId}/${userId}`)?.timer);
  typists.delete(`${channelId}/${userId}`);
  draw();
}

function draw() {
  const names = [...typists.values()]
    .filter(({ channelId, userId }) => channelId === state.channelId && userId !== state.me.id)
    .map(({ userId }) => state.users.get(userId))
    .map((user) => (user ? nameOf(user) : "Someone"));
  byId("typing").textContent = names.length > 0 ? `${names.join(" and ")} ${names.length > 1 ? "are" : "is"} typing…` : "";
}

on(["open"], draw);
