"use strict";
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const controls = one("#controls");
const { kind, status, search, sort, play } = controls.elements;
const cards = all("#cards article");

// Filtering and sorting.
function arrange() {
  if (!status.value.startsWith(kind.value)) status.value = "all";
  const onShelf = (shelf) => (status.value === "all" ? shelf.startsWith(kind.value) : shelf === status.value);
  for (const part of all("[data-kind]")) part.hidden = part.dataset.kind !== kind.value;
  if (sort.selectedOptions[0].hidden) sort.selectedIndex = 0;

  const words = search.value.trim().toLowerCase();
  const [key, direction] = sort.value.split(" ");
  const score = (card) => (key in card.dataset ? direction * card.dataset[key] : Number.MAX_VALUE);
  for (const card of cards) {
    const { shelf, source, id } = card.dataset;
    card.hidden = !onShelf(shelf) || !`${source} ${id}`.toLowerCase().includes(words);
  }
  const visible = cards.filter((card) => !card.hidden).sort((a, b) => score(a) - score(b));
  one("#cards").append(...visible);

  const shelves = all("[data-total]").filter((shelf) => onShelf(shelf.value));
  const sum = (name) => shelves.reduce((total, shelf) => total + Number(shelf.dataset[name]), 0);
  one("#showing").textContent = [
    `Showing ${visible.length.toLocaleString("en")} of ${sum("total").toLocaleString("en")}.`,
    status.value === "all" ? "" : shelves[0].parentElement.title,
    sum("shown") < sum("total")
      ? "The gallery is capped for each reason, and favours those nearest a threshold."
      : "",
  ].join(" ");
}

controls.addEventListener("input", ({ target }) => {
  if (target === play) return;
  arrange();
  if (one("#gallery").getBoundingClientRect().top < 0) one("#gallery").scrollIntoView();
});
controls.addEventListener("submit", (event) => event.preventDefault());
for (const link of all("a[href='#gallery'][data-show]")) {
  link.addEventListener("click", () => {
    [kind.value] = link.dataset.show.split(" ");
    status.value = link.dataset.show;
    search.value = "";
    arrange();
  });
}

// Pictures are decoded only near the screen. A group plays there and back; a shot, more slowly.
const playing = new Map();
let beat = 0;

function show(image, frames) {
  const isShot = image.closest("article").dataset.shelf.startsWith("shot");
  const last = frames.length - 1;
  const step = isShot ? Math.floor(beat / 4) % frames.length : last - Math.abs((beat % (2 * last || 1)) - last);
  const source = `data:image/jpeg;base64,${frames[step]}`;
  if (image.src !== source) image.src = source;
}

const watcher = new IntersectionObserver(
  (changes) => {
    for (const { target, isIntersecting } of changes) {
      for (const image of target.querySelectorAll("img")) {
        if (!isIntersecting) playing.delete(image);
        else show(image, playing.set(image, image.dataset.frames.split(" ")).get(image));
      }
    }
  },
  { rootMargin: "400px" },
);
for (const card of cards) watcher.observe(card);
play.checked = !matchMedia("(prefers-reduced-motion: reduce)").matches;
setInterval(() => {
  if (!play.checked) return;
  beat += 1;
  playing.forEach((frames, image) => show(image, frames));
}, 200);
arrange();
