// Making elements, and bringing the page up to date without disturbing whoever reads it.

const $ = (selector, root = document) => root.querySelector(selector);
const present = (children) => children.flat().filter((child) => child || child === 0);

// Every string becomes a text node here. Nothing on this page is ever parsed as markup.
function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...present(children));
  return node;
}
const span = (className, ...children) => el("span", {className}, ...children);
const tag = (tone, text) => span(`tag ${tone}`, text);
const button = (label, onclick, properties = {}) => el("button", {type: "button", onclick, ...properties}, label);

// An element with a `key` stays the same element wherever it moves, so the focus stays on what it was on.
function fill(parent, children) {
  const focused = parent.contains(document.activeElement) && document.activeElement;
  merge(parent, present(children).map((child) => child instanceof Node ? child : new Text(child)));
  if (!focused || focused === document.activeElement) return;
  (focused.isConnected ? focused : parent.closest("[tabindex]"))?.focus({preventScroll: true});
}

function merge(parent, wanted) {
  const identity = (node) => `${node.nodeName} ${node.key ?? ""}`, spare = new Map();
  for (const node of parent.childNodes) spare.set(identity(node), [...spare.get(identity(node)) ?? [], node]);
  const nodes = wanted.map((node) => {
    const old = spare.get(identity(node))?.shift();
    return old ? update(old, node) : node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function update(old, node) {
  if (node instanceof Text) {
    if (old.data !== node.data) old.data = node.data;
    return old;
  }
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const {name, value} of node.attributes) {
    if (old.getAttribute(name) === value) continue;
    // The page's policy refuses a style that is set as an attribute.
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  // The handler is replaced even if the element looks the same: Next leads somewhere else on every page.
  old.onclick = node.onclick;
  merge(old, [...node.childNodes]);
  return old;
}
