// Pages describe what they show, and render brings the document in line with
// that. It is the only code that writes to the page, and it writes a string
// only as a text node or an attribute's value, never as markup.

/** @typedef {Record<string, any>} Props Attributes, `on...` handlers, and a `key` that names an item of a list. */
/** @typedef {{tag: string, props: Props, children: Child[]}} View */
/** @typedef {View | string | number | false | null | undefined | Children} Child */
/** @typedef {{[index: number]: Child, length: number}} Children */

const SVG = "http://www.w3.org/2000/svg";

/** @type {WeakMap<Node, {key: string, props: Props}>} */
const drawn = new WeakMap();

/**
 * @param {string} selector A tag and its classes: "button.primary".
 * @param {Props} props
 * @param {Child[]} children
 * @returns {View}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return { tag, props: { ...props, class: [...classes, props.class].filter(Boolean).join(" ") || undefined }, children };
}

/**
 * Keeps the nodes that are still wanted, so that focus, selection and typing survive a refresh.
 * @param {Element} parent
 * @param {Child} content
 */
export function render(parent, content) {
  const old = new Map([...parent.childNodes].map((node) => [drawn.get(node)?.key, node]));
  const nodes = /** @type {any[]} */ ([content]).flat(Infinity).flatMap((/** @type {View | string | number} */ child, index) => {
    if (!child && child !== 0) return [];
    const isText = typeof child !== "object";
    const key = isText ? `${index}` : `${child.tag} ${child.props.key === undefined ? index : `=${child.props.key}`}`;
    const node = old.get(key) ?? (isText ? new Text() : create(child.tag, parent));
    old.delete(key);
    if (!isText) update(/** @type {Element} */ (node), child);
    else if (node.nodeValue !== String(child)) node.nodeValue = String(child);
    drawn.set(node, { key, props: isText ? {} : child.props });
    return [node];
  });
  const kept = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {string} tag
 * @param {Element} parent
 */
function create(tag, parent) {
  return tag === "svg" || parent.namespaceURI === SVG ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

/**
 * @param {Element} element
 * @param {View} view
 */
function update(element, { props, children }) {
  const before = drawn.get(element)?.props ?? {};
  for (const name of Object.keys({ ...before, ...props })) {
    const value = props[name];
    if (name === "key" || value === before[name]) continue;
    if (name.startsWith("on")) Reflect.set(element, name, value);
    else if (value === undefined || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : value);
    // Once typed in, a box no longer follows its attribute.
    if (name === "value" && element instanceof HTMLInputElement && element !== document.activeElement) element.value = value ?? "";
  }
  render(element, children);
}
