// The dialog that starts a thread or a forum post.

import { api, messagePath } from "./api.js";
import { byId } from "../../web/dom.js";
import { putChannel } from "./events.js";
import { toWire } from "./mentions.js";
import { openChannel } from "./navigation.js";
import { currentChannel, isForum, state } from "./state.js";

/** @import { Message } from "./types.js" */

const publicThread = 11;
/** @type {HTMLDialogElement} */
const dialog = byId("thread-dialog");
const form = /** @type {HTMLFormElement} */ (dialog.firstElementChild);
const text = byId("thread-text");

/** @param {Message} [from] the message that starts the thread, if any */
export function askForThread(from) {
  const post = isForum(currentChannel());
  const path = `${from ? messagePath(from) : `/channels/${state.channelId}`}/threads`;
  byId("thread-heading").textContent = post ? "New post" : "New thread";
  byId("thread-problem").textContent = "";
  text.disabled = text.parentElement.hidden = !post;

  form.onsubmit = (event) => {
    event.preventDefault();
    const name = byId("thread-name").value.trim();
    if (post) create(path, { name, message: { content: toWire(text.value.trim()) } });
    else create(path, from ? { name } : { name, type: publicThread });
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
    openChannel(thread.id);
    byId("text").focus();
  } catch (error) {
    byId("thread-problem").textContent = `Could not create it: ${/** @type {Error} */ (error).message}`;
  } finally {
    byId("thread-create").disabled = false;
  }
}

byId("new-thread").onclick = () => askForThread();
byId("thread-cancel").onclick = () => dialog.close();
