export function byId<T extends HTMLElement>(id: string, kind: new () => T): T {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no element "${id}"`);
  return found;
}

/** Strings become text nodes, never markup. */
export function element(tag: string, ...children: (Node | string)[]): HTMLElement {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** An empty text hides the element. */
export function say(id: string, text: string): void {
  const target = byId(id, HTMLElement);
  if (target.textContent !== text) target.textContent = text;
  target.hidden = text === '';
}

export function formatCount(count: number): string {
  return count.toLocaleString('en-US');
}

/** With enough digits to tell it from a number that is `step` away. */
export function formatTo(value: number, step: number): string {
  const digits = Math.floor(Math.log10(Math.abs(value))) - Math.floor(Math.log10(step)) + 1;
  return Math.abs(value) < step / 2 ? '0' : String(Number(value.toPrecision(digits < 17 ? Math.max(digits, 1) : 17)));
}

export function formatShort(value: number): string {
  return String(Number(value.toPrecision(3)));
}

export function onClick(id: string, action: () => void): void {
  byId(id, HTMLElement).addEventListener('click', action);
}
