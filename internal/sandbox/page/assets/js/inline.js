// Discord's Markdown within a line, read in one pass from left to right.

import { el } from "../../web/dom.js";
import { mentionName } from "./mentions.js";
import { timestamp } from "../../web/time.js";

// Each pattern gives up at the character that would start its next attempt, or
// fails only where no later attempt can follow, so no text is scanned over and over.
const address = /https?:\/\/(?:[^\s<>()[|]|\([^\s<>()[|]*\))+/.source;
const token = new RegExp([
  /\\(?<escaped>[!-/:-@[-`{-~])/.source,
  /```(?:[\w+#.-]{0,32}\n)?(?<block>[^]+?)```\n?/.source,
  /``(?<wideCode>[^`][^]*?)``|`(?<code>[^`]+)`/.source,
  /<(?<sigil>@[!&]?|#)(?<id>\d{1,20})>/.source,
  /<t:(?<seconds>-?\d{1,12})(?::(?<style>[tTdDfFR]))?>/.source,
  `\\[(?<label>[^[\\]\\n]+)\\]\\(<?(?<target>${address})>?\\)`,
  `<(?<bracketed>${address})>`,
  `(?<bare>${address})(?<=[^.,:;!?"'\\]*_~\`])`,
  /(?<run>\*+|_+|~~|\|\|)/.source,
].join("|"), "g");

/** @type {Record<string, string>} */
const tags = { "**": "strong", "*": "em", __: "u", _: "em", "~~": "s", "||": "span" };
const wordCharacter = /[\p{L}\p{N}]/u;

/**
 * An emphasis that has begun. No mark is open twice, so there are at most six.
 * @typedef {{mark: string, content: DocumentFragment}} Span
 */

/**
 * @param {string} text
 * @returns {DocumentFragment}
 */
export function inline(text) {
  /** @type {Span[]} */
  const spans = [{ mark: "", content: new DocumentFragment() }];
  let at = 0;
  for (const match of text.matchAll(token)) {
    const groups = match.groups ?? {};
    add(spans, text.slice(at, match.index));
    at = match.index + match[0].length;
    if (!groups.run) {
      add(spans, renderToken(groups));
      continue;
    }
    for (const mark of marksOf(groups.run, spans)) toggle(spans, mark, text[match.index - 1] ?? " ", text[at] ?? " ");
  }
  add(spans, text.slice(at));
  revertUnclosed(spans, 0);
  return spans[0].content;
}

/** @type {(spans: Span[], content: Node | string) => void} */
function add(spans, content) {
  if (content) spans[spans.length - 1].content.append(content);
}

/**
 * Three in a row are two marks, and the inner one closes first.
 * @type {(run: string, spans: Span[]) => string[]}
 */
function marksOf(run, spans) {
  if (run.length !== 3) return [run];
  const [single, double] = [run[0], run.slice(1)];
  return spans.at(-1)?.mark === single ? [single, double] : [double, single];
}

/**
 * Closes or opens an emphasis. A lone mark stays text in `2 * 3` and in `snake_case`.
 * @type {(spans: Span[], mark: string, before: string, after: string) => void}
 */
function toggle(spans, mark, before, after) {
  const depth = spans.findIndex((span) => span.mark === mark);
  const closes = mark === "*" ? /\S/.test(before) : mark !== "_" || !wordCharacter.test(after);
  const opens = mark === "*" ? /\S/.test(after) : mark !== "_" || !wordCharacter.test(before);

  if (depth > 0 && closes) {
    revertUnclosed(spans, depth);
    const [{ content }] = spans.splice(depth);
    add(spans, mark === "||" ? spoiler(content) : el(tags[mark], {}, content));
  } else if (depth < 0 && opens && mark in tags) {
    spans.push({ mark, content: new DocumentFragment() });
  } else {
    add(spans, mark);
  }
}

/**
 * Turns the marks above depth, which were never closed, back into text.
 * @type {(spans: Span[], depth: number) => void}
 */
function revertUnclosed(spans, depth) {
  for (const { mark, content } of spans.splice(depth + 1)) spans[depth].content.append(mark, content);
}

/**
 * @param {Record<string, string>} groups of `token`
 * @returns {Node | string}
 */
function renderToken({ escaped, block, wideCode, code, sigil, id, seconds, style, label, target, bracketed, bare }) {
  if (escaped) return escaped;
  if (block) return el("pre", {}, el("code", {}, block));
  if (wideCode || code) return el("code", {}, wideCode ?? code);
  if (seconds) return timestamp(new Date(Number(seconds) * 1000), style);
  if (sigil === "#") return el("a.mention", { href: `#${id}` }, mentionName(sigil, id) ?? "#unknown");
  if (sigil) return el("span.mention", {}, mentionName(sigil, id) ?? "@unknown");
  const href = target ?? bracketed ?? bare;
  return el("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, label ?? href);
}

/** @param {Node} content */
function spoiler(content) {
  const secret = el("span", { inert: true }, content);
  const cover = el("span.spoiler", { role: "button", tabIndex: 0, ariaLabel: "Show spoiler" }, secret);
  const reveal = () => cover.replaceWith(el("span.revealed", {}, ...secret.childNodes));
  cover.onclick = reveal;
  cover.onkeydown = (/** @type {KeyboardEvent} */ event) => ["Enter", " "].includes(event.key) && reveal();
  return cover;
}
