// What waits for a person, each with its buttons.

import { byId, el } from "../web/dom.js";
import { postPress } from "./api.js";
import { showResult } from "./command.js";
import { holdReason } from "./holds.js";
import { ago, facts, pill, showList } from "./parts.js";
import { discordLink, storyLink } from "./report.js";
import { standStill, stillMs } from "./still.js";

const kinds = {
  approval: ["approval", "warning"],
  question: ["question", "busy"],
  limit: ["limit", "warning"],
  held_chain: ["held", "warning"],
  node: ["node", "warning"],
  profile: ["down", "bad"],
  failure: ["failure", "bad"],
};

/** A failure may not be worth a retry, and a node may be meant to sleep. Each browser keeps the latest that its reader has dismissed. */
const canDismiss = (need) => ["failure", "node"].includes(need.kind);
const dismissedName = `postern-dismissed ${location.pathname}`;
const maxDismissed = 200;
const dismissed = () => JSON.parse(localStorage.getItem(dismissedName) ?? "[]");
const keyOf = (need) => `${need.since} ${need.chain ?? need.text}`;

export function showNeeds({ needs: { items = [], more = 0 }, home_flag: homeFlag }) {
  const [list, gone] = [byId("need-list"), dismissed()];
  const hadFocus = list.contains(document.activeElement);
  showList(list, items.filter((need) => !canDismiss(need) || !gone.includes(keyOf(need))), (need) => drawNeed(need, homeFlag));
  if (hadFocus && !list.contains(document.activeElement)) byId("needs").querySelector("h2").focus({ preventScroll: true });

  const total = list.children.length + more + byId("alerts").querySelectorAll("li").length;
  byId("need-count").textContent = total || "";
  byId("no-needs").hidden = total > 0;
  byId("more-needs").textContent = more ? `${more} more will show as these are settled. History has them all.` : "";
}

function drawNeed(need, homeFlag) {
  const press = (button) => settle(card, async () => showResult(await postPress(button)));
  const dismiss = () => settle(card, async () => localStorage.setItem(dismissedName, JSON.stringify([keyOf(need), ...dismissed()].slice(0, maxDismissed))));
  const card = el("li.card.need", {},
    el("h3", { dir: "auto" }, need.text),
    pill(...(kinds[need.kind] ?? [need.kind, "warning"])),
    need.detail && el(need.kind === "approval" ? "p.quote.command" : "p.quote", { dir: need.kind === "approval" ? "ltr" : "auto" }, need.detail),
    need.kind === "held_chain" && el("p.quote", {}, `${holdReason(need.rule, "The agent")}.`),
    need.advice && el("p.small.advice", {}, ...need.advice.split("`").map((part, i) => (i % 2 ? el("code", {}, part, homeFlag && ` ${homeFlag}`) : part))),
    facts(
      need.since && ago(need.since),
      need.chain && storyLink(need.chain, "Read the chain"),
      need.profile && el("a", { href: `#history?${new URLSearchParams({ agent: need.profile })}` }, "Read its chains"),
      discordLink(need.link, "Open in Discord")),
    el("div.actions", {},
      ...(need.buttons ?? []).map((button) => el(button.danger ? "button.fault" : "button.primary", { onclick: () => press(button) }, button.label)),
      canDismiss(need) && el("button", { onclick: dismiss }, "Dismiss")),
    need.question && drawAnswer((text) => press({ name: "answer", arg: need.question, text })));
  return card;
}

function drawAnswer(send) {
  const field = el("textarea", { rows: 1, required: true, dir: "auto", ariaLabel: "Your answer", placeholder: "Your answer" });
  const onsubmit = (event) => {
    event.preventDefault();
    send(field.value);
  };
  return el("form.actions", { onsubmit }, field, el("button", {}, "Answer"));
}

/** Acts on a need. Its card is greyed at once, and takes no second press meanwhile. */
async function settle(card, act) {
  if (card.classList.contains("settling")) return;
  card.classList.add("settling");
  standStill();
  await act().catch((error) => showResult(`Not confirmed: ${error.message}`, true));
  dispatchEvent(new Event("commandsent"));
  setTimeout(() => card.classList.remove("settling"), 2 * stillMs); // The need may remain, as after a refusal.
}
