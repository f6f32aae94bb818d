/** An element that the page always has. */
export function element(selector: string): HTMLElement {
  const found = document.querySelector<HTMLElement>(selector);
  if (!found) throw new Error(`The page has no ${selector}`);
  return found;
}

export function isVisible(target: Element): boolean {
  return target.getClientRects().length > 0;
}
