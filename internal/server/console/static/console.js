// The pages work without this. It keeps them fresh without moving what the reader is
// using, shows times in the reader's zone, and lets "/" reach the search box.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const main = document.querySelector("main");

// Times

const clock = new Intl.DateTimeFormat(undefined, {
  year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit",
  hourCycle: "h23", timeZoneName: "short",
});

function localize(root) {
  for (const time of all("time", root)) {
    time[time.matches(".clock") ? "textContent" : "title"] = clock.format(new Date(time.dateTime));
  }
}

// offerZone makes the reader's zone that of a filter's times, unless those have one already.
function offerZone(menu) {
  const zone = clock.resolvedOptions().timeZone;
  if (![...menu.options].some((option) => option.value === zone)) menu.add(new Option(zone));
  if (menu.matches("[data-unset]")) menu.value = zone;
}

// Staying fresh

// shown holds the markup that each live part was last given.
const shown = new Map();
let pointer = null;
let leftAt = -Infinity;

const say = (text) => (document.getElementById("stale").textContent = text);
const rowOf = (element) => element?.closest("[data-row]")?.dataset.row;
const rowAtPointer = () => pointer && rowOf(document.elementFromPoint(pointer.x, pointer.y));

// A control is known by its row and by what it does, so the keyboard keeps its place.
const identity = (control) =>
  `${rowOf(control)} ${control.dataset.control ?? control.href ?? `${control.tagName} ${control.value}`}`;

// A part is left alone while the reader presses, ticks, selects, scrolls or plays something in it.
function inUse(part) {
  const selection = getSelection();
  return part.matches(":active, :has(input:checked)") ||
    (!selection.isCollapsed && selection.containsNode(part, true)) ||
    all("pre", part).some((text) => text.scrollTop > 0) ||
    all("video, audio", part).some((media) => !media.paused);
}

// swap gives a part its new content, and returns a function that puts the old back.
// A video or a sound that is paused keeps its place.
function swap(part, fresh) {
  const old = [...part.childNodes];
  const positions = new Map(all("video, audio", part).map((media) => [media.src, media.currentTime]));
  part.replaceChildren(...fresh.cloneNode(true).childNodes);
  for (const media of all("video, audio", part)) {
    if (positions.get(media.src)) media.currentTime = positions.get(media.src);
  }
  return () => part.replaceChildren(...old);
}

// update brings one part up to date, and reports false if it has to wait. It waits if another
// row would come under the pointer, or the control that has the focus would go.
function update(part, fresh, force) {
  if (!force && inUse(part)) return false;
  const row = rowAtPointer();
  const hasMoved = () => row && rowAtPointer() !== row;
  const focused = document.activeElement;
  const wanted = identity(focused);
  const { height } = part.getBoundingClientRect();
  const { minHeight } = part.style;

  const undo = swap(part, fresh);
  if (hasMoved()) part.style.minHeight = `${height}px`; // A part that shrinks can keep its room, and need not wait.
  const heir = focused.isConnected ? focused : all("a, button, input", main).find((c) => identity(c) === wanted);
  if (!force && (hasMoved() || (!heir && rowOf(focused)))) {
    undo();
    part.style.minHeight = minHeight;
    focused.focus({ preventScroll: true });
    return false;
  }
  heir?.focus({ preventScroll: true });
  shown.set(part.id, fresh.innerHTML);
  if (!fresh.matches("[data-live]")) delete part.dataset.live;
  return true;
}

// show updates each live part that has changed, and marks those that have to wait.
function show(page, force) {
  const parts = all("[data-live]");
  if (!rowAtPointer()) parts.forEach((part) => (part.style.minHeight = ""));
  for (const part of parts) {
    const fresh = page.getElementById(part.id);
    const isCurrent = !fresh || fresh.innerHTML === shown.get(part.id) || update(part, fresh, force);
    part.classList.toggle("behind", !isCurrent);
  }
}

async function refresh(force) {
  const reply = await fetch(location.href, { signal: AbortSignal.timeout(15000) });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const kind = page.querySelector("main")?.dataset.page;
  if (!kind) throw new Error("the answer is not the console's");
  if (reply.status === 503) {
    return say(kind === main.dataset.page ? "" : "The store has failed, so this page may be out of date.");
  }
  // The session has ended, the store is back, or the job's event has come.
  if (reply.redirected || kind !== main.dataset.page) {
    if (performance.now() - leftAt < 30000) return; // That would cut off the request of a button or a link.
    return reply.redirected || !location.hash ? location.replace(reply.url) : location.reload();
  }
  localize(page);
  say("");
  show(page, force);
}

async function keepFresh(wait) {
  await new Promise((resolve) => setTimeout(resolve, wait));
  if (!document.querySelector("[data-live]")) return;
  const start = performance.now();
  if (!document.hidden) await refresh().catch(() => say("The server does not answer, so this page may be out of date."));
  const least = document.querySelector("[data-live=busy]") ? 500 : 2000;
  keepFresh(Math.max(least, 20 * Math.min(performance.now() - start, 500))); // A slow page is asked for less often.
}

// Controls

// A pause is sent without leaving the page, which keeps its scroll and its focus. If that does not
// simply work, the form is sent as usual, and the server says why.
addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-stay]")) return;
  event.preventDefault();
  const reply = await fetch(form.action, { method: "POST" }).catch(() => null);
  if (reply?.ok && new URL(reply.url).pathname === location.pathname) return refresh(true);
  form.hidden = true;
  document.body.appendChild(form).submit(); // A refresh may have taken it out of the page.
});

// By the second half of a double click, another button may be under the pointer.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button, .button")) event.preventDefault();
}, true);

addEventListener("change", (event) => {
  if (!event.target.matches("[name=event]")) return;
  const count = all("[name=event]:checked").length;
  document.getElementById("ticked").textContent = count ? `${count} ticked` : "All that match";
});

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input:not([type=checkbox]), select")) {
    event.preventDefault();
    document.getElementById("search")?.select();
  }
});

for (const type of ["pointerover", "pointermove"]) {
  addEventListener(type, (event) => (pointer = event.pointerType === "touch" ? null : event));
}
addEventListener("beforeunload", () => (leftAt = performance.now()));
document.documentElement.addEventListener("pointerleave", () => (pointer = null));

const markUnplayable = (media) => media.closest?.("figure")?.classList.add("unplayable");
addEventListener("error", (event) => markUnplayable(event.target), true);

localize(document);
for (const part of all("[data-live]")) shown.set(part.id, part.innerHTML);
all("figure > *").filter((media) => media.error || (media.complete && !media.naturalWidth)).forEach(markUnplayable);
all("select[name=zone]").forEach(offerZone);
keepFresh(500);
