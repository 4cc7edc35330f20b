// Trades the code in a link's fragment for a session.

import { byId } from "./web/dom.js";

const keyName = `postern-key ${new URL(".", location.href).pathname}`;

/** @param {string} code */
async function signIn(code) {
  const response = await fetch("login", { method: "POST", headers: { "Postern-Key": encodeURIComponent(code) } });
  const text = await response.text();
  if (response.ok) localStorage.setItem(keyName, text);
  if (await signedIn()) return location.replace("./");
  throw new Error(response.ok ? "This browser did not keep the console's cookie. Allow cookies for it." : text);
}

async function signedIn() {
  const key = localStorage.getItem(keyName);
  return key !== null && (await fetch("api/view", { headers: { "Postern-Key": key } })).ok;
}

async function signInFromLink() {
  const code = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  try {
    if (code) await signIn(code);
    // A browser holds the cookie back from a link on another site.
    else if (await signedIn()) location.replace("./");
  } catch (error) {
    byId("problem").textContent = error.message;
  }
}

addEventListener("hashchange", signInFromLink);
signInFromLink();
