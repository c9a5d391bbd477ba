// Ticks become `[review]` lines. A build refuses to keep what is also dropped, itself or through
// its shot or clip, so a new tick clears those that it contradicts.
const { entries, holders } = JSON.parse(one("#review").dataset.review);
const verdicts = new Map(entries.flatMap(({ list, ids }) => ids.map((id) => [id, list])));
const ticks = all("[data-list]");
const notes = new Map(ticks.map((tick) => [tick.value, tick.dataset.note]));
let uncopied = false;

function decide(id, list) {
  verdicts.set(id, list);
  for (const [other, verdict] of verdicts) {
    const [kept, dropped] = list === "keep" ? [id, other] : [other, id];
    if (verdict !== list && holders[kept]?.includes(dropped)) verdicts.delete(other);
  }
}

// The recipe's own entries stay as written. One that holds only in part gives way to ids.
function textsOf(list) {
  const standing = entries.filter((entry) => entry.list === list && entry.ids.every((id) => verdicts.get(id) === list));
  const covered = new Set(standing.flatMap((entry) => entry.ids));
  const added = [...verdicts.keys()].filter((id) => verdicts.get(id) === list && !covered.has(id));
  return [...standing.map((entry) => entry.text), ...added];
}

function writeReview() {
  for (const tick of ticks) tick.checked = verdicts.get(tick.value) === tick.dataset.list;
  // A JSON string is a TOML string, but for the one control character that JSON leaves bare.
  const quote = (text) => JSON.stringify(text).replaceAll("\x7f", "\\u007f");
  const line = (text) => `    ${quote(text)},${notes.has(text) ? `  # ${notes.get(text)}` : ""}\n`;
  const array = (texts) => (texts.length ? `[\n${texts.map(line).join("")}]` : "[]");
  const [keep, drop] = ["keep", "drop"].map(textsOf);
  one("#toml").value = `[review]\nkeep = ${array(keep)}\ndrop = ${array(drop)}\n`;
  one("#tally").textContent = `${keep.length} to keep, ${drop.length} to drop`;
  one("#copy").textContent = "Copy";
}

addEventListener("change", ({ target }) => {
  if (!target.dataset.list) return;
  if (target.checked) decide(target.value, target.dataset.list);
  else verdicts.delete(target.value);
  uncopied = true;
  writeReview();
});
one("#copy").addEventListener("click", () => {
  one("#toml").select();
  // Unlike navigator.clipboard, this also works on a page served over plain HTTP.
  if (document.execCommand("copy")) one("#copy").textContent = "Copied";
});
one("#toml").addEventListener("copy", () => (uncopied = false));
addEventListener("beforeunload", (event) => uncopied && event.preventDefault());
writeReview();
