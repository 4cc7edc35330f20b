// The only way in which a page makes elements. Strings always become text nodes.

/**
 * @param {string} id
 * @returns {any} the element with that id
 */
export const byId = (id) => document.getElementById(id);

/**
 * @param {string} spec a tag and its classes: "p.small"
 * @param {object} [properties] DOM properties, handlers included
 * @param {...(Node | string | false | null | undefined)} children falsy ones are left out
 * @returns {any}
 */
export function el(spec, properties = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  for (const child of children) {
    if (child) node.append(child);
  }
  return node;
}

/**
 * Like replaceChildren, but a node that is already in place stays untouched, and so keeps its selection.
 * If the focused control is replaced, the focus moves to the new control with the same `name`.
 * @param {HTMLElement} container
 * @param {Element[]} nodes
 */
export function setChildren(container, nodes) {
  const focused = document.activeElement;
  const name = container.contains(focused) && focused?.getAttribute("name");
  const wanted = new Set(nodes);
  for (const child of [...container.children]) {
    if (!wanted.has(child)) child.remove();
  }
  let next = container.firstElementChild;
  for (const node of nodes) {
    if (node === next) next = node.nextElementSibling;
    else container.insertBefore(node, next);
  }
  if (name && !focused?.isConnected) {
    /** @type {HTMLElement | null} */ (container.querySelector(`[name="${CSS.escape(name)}"]`))?.focus();
  }
}

/**
 * A coloured initial. A name has the same colour wherever it appears.
 * @param {string} name
 */
export function avatar(name) {
  const letters = [...name.toUpperCase()];
  const node = el("span.avatar", { ariaHidden: "true" }, letters[0]);
  const hue = letters.reduce((sum, letter) => (sum * 61 + letter.charCodeAt(0)) % 360, 0);
  node.style.setProperty("--hue", hue);
  return node;
}
