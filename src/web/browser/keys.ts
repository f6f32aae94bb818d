// Shortcuts, on top of Tab and Enter: `/` to search, and the arrows within and between the list and the panel.
import { isVisible } from "./dom.ts";

const SEARCH = "input[type=search]";

function all(selector: string): HTMLElement[] {
  return [...document.querySelectorAll<HTMLElement>(selector)].filter(isVisible);
}

function destination(key: string, from: HTMLElement): HTMLElement | undefined {
  const column = all(from.matches("summary, #panel") ? "#panel, summary" : `${SEARCH}, .entry`);
  const place = column.indexOf(from);
  switch (key) {
    case "/":
      return from.matches(SEARCH) ? undefined : all(SEARCH)[0];
    case "ArrowDown":
      return place < 0 ? undefined : column[place + 1];
    case "ArrowUp":
      return column[place - 1];
    case "ArrowRight":
      return from.matches(".entry") ? all("summary")[0] : undefined;
    case "ArrowLeft":
      return from.matches("summary") ? (all(".entry[aria-current=true]")[0] ?? all(".entry")[0]) : undefined;
    default:
      return undefined;
  }
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const next = target instanceof HTMLElement ? destination(key, target) : undefined;
  if (!next) return;
  event.preventDefault();
  next.focus();
});
