// Shortcuts, on top of Tab and Enter: `/` to search, and the arrows within and between the list and the panel.

const SEARCH = "input[type=search]";
const IN_PANEL = "#panel, summary";

function visible(selector: string): HTMLElement[] {
  return [...document.querySelectorAll<HTMLElement>(selector)].filter((found) => found.checkVisibility());
}

function destination(key: string, from: HTMLElement): HTMLElement | undefined {
  const column = visible(from.matches(IN_PANEL) ? IN_PANEL : `${SEARCH}, .entry`);
  const place = column.indexOf(from);
  switch (key) {
    case "/":
      return from.matches(SEARCH) ? undefined : visible(SEARCH)[0];
    case "ArrowDown":
      return place < 0 ? undefined : column[place + 1];
    case "ArrowUp":
      return column[place - 1];
    case "ArrowRight":
      return from.matches(".entry") ? visible("summary")[0] : undefined;
    case "ArrowLeft":
      return from.matches(IN_PANEL)
        ? (visible(".entry[aria-current=true]")[0] ?? visible(".entry")[0])
        : undefined;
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
