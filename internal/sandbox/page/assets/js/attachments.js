// A message's files. Each can be downloaded, and pictures and text can be seen on the page.

import { el } from "../../web/dom.js";
import { tryTo } from "./notice.js";

/** @import { Attachment, Message } from "./types.js" */

const pictureType = /^image\/(png|jpeg|gif|webp)$/;
const textType = /^(text\/|application\/json)/;

/** @param {Message} message */
export function attachmentViews({ attachments = [] }) {
  const texts = attachments.filter((file) => textType.test(file.content_type ?? ""));
  return [el("div.row", {}, ...attachments.map(link)), ...texts.map(preview)];
}

/**
 * The sandbox has one address, but the page may know it by another name.
 * @param {Attachment} file
 */
function addressOf({ url }) {
  const { pathname, search } = new URL(url, location.href);
  return location.origin + pathname + search;
}

/** @param {Attachment} file */
function link(file) {
  const { filename, size, content_type: type = "" } = file;
  return el("a.attachment", { href: addressOf(file), download: filename },
    pictureType.test(type) && el("img", { src: addressOf(file), alt: "" }),
    el("span.filename", {}, filename),
    el("span.small", {}, size < 1000 ? `${size} B` : `${Math.round(size / 1000).toLocaleString()} kB`));
}

/**
 * The text is fetched when it is first asked for.
 * @param {Attachment} file
 */
function preview(file) {
  const text = el("pre", { tabIndex: 0, role: "group", ariaLabel: file.filename });
  const ontoggle = () => text.textContent || tryTo(`read ${file.filename}`, async () => {
    const response = await fetch(addressOf(file));
    if (!response.ok) throw new Error("the sandbox no longer has it.");
    text.textContent = await response.text();
  });
  return el("details.preview", { ontoggle }, el("summary", {}, `Read ${file.filename}`), text);
}
