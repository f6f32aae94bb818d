// Keeps the page current, and follows its links and its search without reloading it.
import { patch } from "./patch.ts";

const POLL_MS = 2000;
const PATIENCE_MS = 15_000;
const TYPING_PAUSE_MS = 150;

/** An element that the page is known to have. */
function element(selector: string): HTMLElement {
  const found = document.querySelector<HTMLElement>(selector);
  if (!found) throw new Error(`The page has no ${selector}`);
  return found;
}

const main = element("main");
const trouble = element("#trouble");

/** The view that updates ask for. */
let wanted = main.dataset.live ?? location.search;
let latest = new AbortController();
let timer = 0;

function report(problem: string | null): void {
  const { time } = main.dataset;
  const text = problem === null ? "" : `${problem} What you see is from ${time}. Trying again…`;
  element("#updated").textContent = `Updated ${time}`;
  trouble.hidden = problem === null;
  // A screen reader would repeat the alert at every write.
  const message = element("#trouble p");
  if (message.textContent !== text) message.textContent = text;
}

/** The page as it is now, or why there is none. */
async function fetchPage(signal: AbortSignal): Promise<Document | string> {
  try {
    // `fetch` refuses a URL with a password in it, which `location.href` can be.
    const response = await fetch(location.origin + location.pathname + wanted, { signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (page.querySelector("main[data-live]")) return page;
    return `The collector answered with HTTP ${response.status}.`;
  } catch {
    return "The collector is not answering.";
  }
}

/** False when it failed, or when a later update took over. */
async function update(): Promise<boolean> {
  clearTimeout(timer);
  latest.abort();
  const request = (latest = new AbortController());
  timer = setTimeout(() => request.abort(), PATIENCE_MS);
  const page = await fetchPage(request.signal);
  if (request !== latest) return false;
  clearTimeout(timer);
  timer = setTimeout(updateIfSeen, POLL_MS);
  if (typeof page === "string") {
    report(page);
    return false;
  }
  patch(main, page.querySelector("main") ?? main);
  document.title = page.title;
  wanted = main.dataset.live ?? wanted;
  report(null);
  return true;
}

function updateIfSeen(): void {
  if (!document.hidden) void update();
}

function reveal(part: Element): void {
  if (part.getBoundingClientRect().top < 0) part.scrollIntoView();
}

/** Shows another view. When a link led there, the focus and the scroll position go where it promised. */
async function go(query: string, link?: Element): Promise<void> {
  const leftEntry = main.querySelector<HTMLElement>(".entry[aria-current=true]");
  const [opens, returns, pages] = [".entry", ".back", ".pager a"].map((kind) => link?.matches(kind));
  wanted = query;
  if (!(await update())) return;
  main.querySelector("form")?.reset();
  if (opens) {
    element("#panel").focus({ preventScroll: true });
    reveal(element("#panel"));
  } else if (returns) {
    leftEntry?.focus();
  } else if (pages) {
    element(".sessions ul").scrollTo(0, 0);
    main.querySelector<HTMLElement>(".entry")?.focus({ preventScroll: true });
    reveal(element(".sessions"));
  }
}

function search(form: HTMLFormElement, pause: number): void {
  const fields = [...form.querySelectorAll("input")].filter(({ value }) => value);
  const query = `?${new URLSearchParams(fields.map(({ name, value }) => [name, value]))}`;
  // An answer that is still under way is for the words before these.
  latest.abort();
  latest = new AbortController();
  wanted = query;
  clearTimeout(timer);
  timer = setTimeout(() => {
    history.replaceState(null, "", query);
    void update();
  }, pause);
}

document.addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a[href^='?']") : null;
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const query = link.getAttribute("href") ?? "?";
  if (query !== (location.search || "?")) history.pushState(null, "", query);
  void go(query, link);
});
main.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLInputElement && target.form) search(target.form, TYPING_PAUSE_MS);
});
main.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target instanceof HTMLFormElement) search(event.target, 0);
});
element("#refresh").addEventListener("click", () => void update());
document.addEventListener("visibilitychange", updateIfSeen);
addEventListener("popstate", () => void go(location.search));

report(null);
timer = setTimeout(updateIfSeen, POLL_MS);
