// The dialog that makes a channel, a thread or a forum post.

import { api, messagePath } from "./api.js";
import { byId } from "../../web/dom.js";
import { putChannel } from "./events.js";
import { toWire } from "./mentions.js";
import { openChannel, showDrawer } from "./navigation.js";
import { currentChannel, isForum, state } from "./state.js";

/** @import { Message } from "./types.js" */

const publicThread = 11;
/** @type {HTMLDialogElement} */
const dialog = byId("thread-dialog");
const form = /** @type {HTMLFormElement} */ (dialog.firstElementChild);
const text = byId("thread-text");

/** @param {Message} [from] the message that starts the thread, if any */
export function askForThread(from) {
  const path = `${from ? messagePath(from) : `/channels/${state.channelId}`}/threads`;
  if (isForum(currentChannel())) ask("New post", path, () => ({ message: { content: toWire(text.value.trim()) } }));
  else ask("New thread", path, () => (from ? {} : { type: publicThread }));
}

/**
 * @param {string} heading
 * @param {string} path
 * @param {() => object} fields the request but for its name. A `message` among them is asked for too.
 */
function ask(heading, path, fields) {
  byId("thread-heading").textContent = heading;
  byId("thread-problem").textContent = "";
  text.disabled = text.parentElement.hidden = !("message" in fields());
  form.onsubmit = (event) => {
    event.preventDefault();
    create(path, { name: byId("thread-name").value.trim(), ...fields() });
  };
  dialog.showModal();
}

/** @type {(path: string, request: object) => Promise<void>} */
async function create(path, request) {
  byId("thread-create").disabled = true;
  try {
    const thread = await api("POST", path, request);
    form.reset();
    dialog.close();
    putChannel(thread); // The answer may come before the event.
    showDrawer();
    openChannel(thread.id);
  } catch (error) {
    byId("thread-problem").textContent = `Could not create it: ${/** @type {Error} */ (error).message}`;
  } finally {
    byId("thread-create").disabled = false;
  }
}

byId("new-thread").onclick = () => askForThread();
byId("new-channel").onclick = () => ask("New channel", `/guilds/${state.guildId}/channels`, () => ({}));
byId("thread-cancel").onclick = () => dialog.close();
