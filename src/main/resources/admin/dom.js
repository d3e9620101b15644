// Builds and updates the page. Strings become text nodes, so a client's name is never read as markup.

export const $ = id => document.getElementById(id);

const present = children => children.flat().filter(child => child || child === 0);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...present(children));
  return node;
}

/** `target` identifies what the button acts on, so that `render` replaces the button when that changes. */
export function button(text, label, target, action) {
  // By the second click of a double click, another button may have moved under the pointer.
  const onclick = event => event.detail > 1 || action();
  const node = Object.assign(element("button", "", text), {type: "button", ariaLabel: label, onclick});
  node.dataset.target = target;
  return node;
}

/** A table cell with the heading that it shows on a phone, where the rows are stacked. */
export function cell(heading, className, ...children) {
  const node = element("td", className, ...children);
  node.dataset.heading = heading;
  return node;
}

export const wideRow = (columns, text) => element("tr", "", Object.assign(element("td", "muted", text), {colSpan: columns}));

/** Changes only what differs, so that focus and selections stay, and screen readers do not repeat the rest. */
export function render(id, ...children) {
  update($(id), element("div", "", ...children));
}

function update(old, next) {
  const wanted = [...next.childNodes];
  wanted.forEach((child, i) => {
    const existing = old.childNodes[i];
    if (!existing) old.append(child);
    else if (child instanceof Element && existing.cloneNode().isEqualNode(child.cloneNode())) update(existing, child);
    else if (!existing.isEqualNode(child)) existing.replaceWith(child);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}
