// Where a person writes: messages, replies, edits, uploads and slash commands.

import { api, messagePath } from "./api.js";
import { completionKey } from "./completion.js";
import { byId, el } from "../../web/dom.js";
import { runSlashCommand } from "./interactions.js";
import { fromWire, toWire } from "./mentions.js";
import { tryTo, clearProblem } from "./notice.js";
import { currentChannel, isForum, nameOf, on, state } from "./state.js";

/** @import { Message } from "./types.js" */
/** @typedef {{text: string, files: File[], replyTo?: Message, editing?: Message, beforeEdit?: Draft}} Draft */

const slashCommand = /^\/([\p{L}\p{N}_-]+)(?:\s+([^]*))?$/u;
/** @type {HTMLTextAreaElement} */
const input = byId("text");
const form = byId("composer");

/** @type {Map<string, Draft>} What is unsent in each channel. */
const drafts = new Map();
/** Sends go one after another, so that quick messages keep their order. */
let sending = Promise.resolve();

/** @returns {Draft} */
const draftOf = (channelId = state.channelId) =>
  drafts.get(channelId) ?? { text: sessionStorage.getItem(`draft-${channelId}`) ?? "", files: [] };

/** Keeps the text of each draft for after a reload. */
function saveDrafts() {
  for (const [channelId, draft] of drafts) sessionStorage.setItem(`draft-${channelId}`, (draft.beforeEdit ?? draft).text);
}

/** @type {(changes: Partial<Draft>, channelId?: string) => void} */
function updateDraft(changes, channelId = state.channelId) {
  drafts.set(channelId, { ...draftOf(channelId), ...changes });
  draw();
}

/** @param {Partial<Draft>} changes */
function updateDraftAndFocus(changes) {
  updateDraft(changes);
  input.focus();
}

/** @param {string} text */
export function fillComposer(text) {
  stopEditing();
  updateDraftAndFocus({ text });
}

/** @param {Message} message */
export function startReply(message) {
  stopEditing();
  updateDraftAndFocus({ replyTo: message });
}

/** @param {Message} message */
export function startEdit(message) {
  stopEditing();
  updateDraftAndFocus({ text: fromWire(message.content), files: [], replyTo: undefined, editing: message, beforeEdit: draftOf() });
}

/** Brings back what was being written before an edit began. */
function stopEditing() {
  const { beforeEdit } = draftOf();
  if (beforeEdit) drafts.set(state.channelId, beforeEdit);
}

function cancel() {
  if (draftOf().editing) stopEditing();
  else updateDraft({ replyTo: undefined });
  updateDraftAndFocus({});
}

/** @type {(label: string, remove: () => void) => HTMLElement} */
const chip = (label, remove) => el("span.chip", {}, el("span.label", {}, label),
  el("button.quiet", { type: "button", ariaLabel: `Cancel: ${label}`, onclick: remove }, "×"));

function draw() {
  const channel = currentChannel();
  const { text, files, replyTo, editing } = draftOf();
  form.hidden = !channel || isForum(channel);
  input.placeholder = `Message ${byId("title").textContent}`;
  byId("send").textContent = editing ? "Save" : "Send";
  byId("attach").disabled = Boolean(editing);
  byId("extras").replaceChildren(
    ...(editing ? [chip("Editing your message", cancel)] : []),
    ...(replyTo ? [chip(`Replying to ${nameOf(replyTo.author)}`, cancel)] : []),
    ...files.map((file) => chip(file.name, () => updateDraftAndFocus({ files: files.filter((other) => other !== file) }))));
  if (input.value !== text) {
    input.value = text;
    input.dispatchEvent(new Event("input"));
  }
}

/** Empties the composer at once, and puts the draft back if it cannot be sent. */
function submit() {
  const { channelId } = state;
  const draft = draftOf();
  if (!draft.text.trim() && draft.files.length === 0) return;
  drafts.set(channelId, draft.beforeEdit ?? { text: "", files: [] });
  updateDraftAndFocus({});
  clearProblem();
  byId("scroller").scrollTop = 0;

  const command = draft.editing || draft.files.length > 0 ? null : slashCommand.exec(draft.text.trim());
  const send = () => (command ? runSlashCommand(channelId, command[1], toWire(command[2] ?? "")) : post(channelId, draft));
  sending = sending.then(() => tryTo(command ? `run /${command[1]}` : "send the message", () =>
    send().catch((error) => {
      restore(channelId, draft);
      throw error;
    })));
}

/** @type {(channelId: string, draft: Draft) => Promise<void>} */
function post(channelId, { text, files, replyTo, editing }) {
  const content = toWire(text.trim());
  if (editing) return api("PATCH", messagePath(editing), { content });
  const reference = replyTo && { message_id: replyTo.id };
  return api("POST", `/channels/${channelId}/messages`, { content, message_reference: reference }, files);
}

/**
 * Puts back a draft that could not be sent, before whatever was typed since.
 * @type {(channelId: string, draft: Draft) => void}
 */
function restore(channelId, draft) {
  const since = draftOf(channelId);
  if (draft.editing) return updateDraft({ ...draft, beforeEdit: since }, channelId);
  const text = [draft.text, since.text].filter(Boolean).join("\n");
  updateDraft({ ...draft, text, files: [...draft.files, ...since.files] }, channelId);
}

/** @param {FileList} files */
function attach(files) {
  if (!draftOf().editing) updateDraftAndFocus({ files: [...draftOf().files, ...files] });
}

input.addEventListener("input", () => drafts.set(state.channelId, { ...draftOf(), text: input.value }));
input.onkeydown = (event) => {
  if (event.isComposing) return;
  if (completionKey(event)) return event.preventDefault();
  if (event.key === "Escape") cancel();
  if (event.key === "Enter" && !event.shiftKey) {
    event.preventDefault();
    submit();
  }
};
form.onsubmit = (/** @type {SubmitEvent} */ event) => {
  event.preventDefault();
  submit();
};
byId("attach").onclick = () => byId("files").click();
byId("files").onchange = () => {
  attach(byId("files").files);
  byId("files").value = "";
};
addEventListener("pagehide", saveDrafts);
on(["open"], draw);
