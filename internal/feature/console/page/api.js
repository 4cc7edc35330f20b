// Requests to the gateway.

const keyName = `postern-key ${new URL(".", location.href).pathname}`;
const timeoutMs = 10_000;

/**
 * Makes a request, and leaves for the sign-in page if the session has ended.
 * @param {string} method
 * @param {string} path
 * @param {Record<string, string>} [headers]
 * @param {string} [body]
 */
async function request(method, path, headers, body) {
  const response = await fetch(`api/${path}`, {
    method,
    body,
    headers: { "Postern-Key": localStorage.getItem(keyName) ?? "", ...headers },
    signal: AbortSignal.timeout(timeoutMs),
  }).catch(() => Promise.reject(new Error("Postern does not answer.")));
  if (response.status === 401) location.replace("login");
  if (response.status === 422) throw new Error(await response.text());
  if (response.status >= 400) throw new Error(`The request failed with status ${response.status}.`);
  return response;
}

let latest = { tag: "", view: undefined };

/** Returns all that the page shows. The gateway sends the view again only if it has changed. */
export async function fetchView() {
  const response = await request("GET", "view", { "If-None-Match": latest.tag });
  if (response.ok) latest = { tag: response.headers.get("ETag") ?? "", view: await response.json() };
  return latest.view;
}

/**
 * @param {"halt" | "resume"} verb
 * @param {string[]} scope ["all"], or "profile" or "channel" and an id
 * @returns {Promise<string>} the result, in words
 */
export async function postCommand(verb, scope) {
  return (await request("POST", [verb, ...scope].map(encodeURIComponent).join("/"))).text();
}

/**
 * @param {string} path
 * @param {Record<string, string>} query
 */
export async function fetchData(path, query) {
  return (await request("GET", `${path}?${new URLSearchParams(query)}`)).json();
}

/**
 * @param {{name: string, arg: string, text?: string}} press of a need's button
 * @returns {Promise<string>} the result, in words
 */
export async function postPress({ name, arg, text }) {
  return (await request("POST", "press", {}, JSON.stringify({ name, arg, text }))).text();
}

export async function signOut() {
  await request("POST", "logout");
  localStorage.removeItem(keyName);
  location.replace("login");
}
