// Keeps the page current, and follows its links and its search without reloading it.
import { element, isVisible } from "./dom.ts";
import { patch } from "./patch.ts";

const POLL_MS = 2000;
const PATIENCE_MS = 15_000;
const TYPING_PAUSE_MS = 150;

const main = element("main");
const trouble = element("#trouble");
const timeOfDay = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });

/** The view that updates ask for. */
let wanted = main.dataset.live ?? location.search;
let updatedAt = new Date();
let latest = new AbortController();
let timer = 0;

function report(problem: string | null): void {
  const time = timeOfDay.format(updatedAt);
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
  updatedAt = new Date();
  report(null);
  return true;
}

function updateIfSeen(): void {
  if (!document.hidden) void update();
}

/** Shows another view, and brings the focus along if what had it is no longer on the screen. */
async function go(search: string): Promise<void> {
  const [panelBefore, listBefore] = ["#panel", ".entry"].map((part) => main.querySelector(part));
  const left = main.querySelector<HTMLElement>(".entry[aria-current=true]");
  const focused = document.activeElement;
  wanted = search;
  if (!(await update())) return;
  main.querySelector("form")?.reset();
  if (main.querySelector(".entry") !== listBefore) main.querySelector(".sessions ul")?.scrollTo(0, 0);
  const panel = main.querySelector<HTMLElement>("#panel");
  const seesPanel = panel !== null && isVisible(panel);
  const lostFocus = focused !== null && !isVisible(focused);
  if (lostFocus) (seesPanel ? panel : left)?.focus({ preventScroll: seesPanel });
  const isOther = panel !== panelBefore || (lostFocus && focused.matches(".entry"));
  if (seesPanel && isOther && panel.getBoundingClientRect().top < 0) panel.scrollIntoView();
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
  const href = event.target instanceof Element && event.target.closest("a[href^='?']")?.getAttribute("href");
  if (!href || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (href !== (location.search || "?")) history.pushState(null, "", href);
  void go(href);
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
