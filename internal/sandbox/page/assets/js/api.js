// Discord's REST API, called as the current person.

import { state } from "./state.js";

const timeoutMs = 30_000;
const mebibyte = 1 << 20;
// Discord's limits, in MiB. Its refusal does not name them.
const maxFile = 10;
const maxRequest = 25;

/**
 * Fetches JSON from the page's own origin. It throws an error that is fit to be shown.
 * @param {string} url
 * @param {RequestInit} [init]
 */
export async function fetchJSON(url, init) {
  const response = await fetch(url, { ...init, signal: AbortSignal.timeout(timeoutMs) }).catch(() => {
    throw new Error("the sandbox does not answer. Is it still running?");
  });
  if (response.ok) return response.status === 204 ? null : response.json();

  const refusal = await response.json().catch(() => ({}));
  const wait = refusal.retry_after && `Try again in ${Math.ceil(refusal.retry_after)} s.`;
  const reason = fieldErrors(refusal.errors).join(" ") || refusal.message || `HTTP ${response.status}`;
  throw new Error(wait ? `${reason} ${wait}` : reason);
}

/**
 * Discord nests the reasons for "Invalid Form Body" in the shape of the request.
 * @param {any} errors
 * @returns {string[]}
 */
function fieldErrors(errors) {
  return Object.entries(errors ?? {}).flatMap(([key, value]) =>
    key === "_errors" ? value.map((/** @type {Error} */ e) => e.message) : fieldErrors(value));
}

/** @param {File[]} files */
function checkSizes(files) {
  const large = files.find(({ size }) => size > maxFile * mebibyte);
  if (large) throw new Error(`${large.name} is over Discord's limit of ${maxFile} MiB for a file.`);
  if (files.reduce((sum, { size }) => sum + size, 0) >= maxRequest * mebibyte) {
    throw new Error(`the files are over Discord's limit of ${maxRequest} MiB for a message. Send them apart.`);
  }
}

/**
 * @param {string} method
 * @param {string} path below /api/v10
 * @param {object} [payload]
 * @param {File[]} [files]
 */
export async function api(method, path, payload, files = []) {
  const headers = new Headers({ Authorization: state.me.token });
  let body;
  if (files.length > 0) {
    checkSizes(files);
    const attachments = files.map((file, id) => ({ id: String(id), filename: file.name }));
    body = new FormData();
    body.set("payload_json", JSON.stringify({ ...payload, attachments }));
    for (const [i, file] of files.entries()) body.set(`files[${i}]`, file);
  } else if (payload) {
    headers.set("Content-Type", "application/json");
    body = JSON.stringify(payload);
  }
  return fetchJSON(`/api/v10${path}`, { method, headers, body });
}

/** @param {import("./types.js").Message} message */
export const messagePath = (message) => `/channels/${message.channel_id}/messages/${message.id}`;
