// Lists that can be searched. Only the rows in view become nodes, and a row's body only once it is opened.

const ROWS_ADDED = 100;
const MOST_MARKS = 200;

function marked(text, words) {
  if (!words.length) return text;
  const pattern = new RegExp(`(${words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|")})`, "i");
  return text.split(pattern).map((part, at) => (at % 2 && at < 2 * MOST_MARKS ? element("mark", {}, part) : part));
}

const passage = (title, text, words) => typeof text === "string" &&
  element("div", {}, element("h3", {}, title), element("pre", {}, text ? marked(text, words) : element("i", {}, "empty")));

// `filters` are pairs of a menu and the value of an item that it selects by.
function searchable({ items, noun, placeholder, textOf, filters, head, body, rowsAtFirst }) {
  const search = element("input", { type: "search", placeholder, "aria-label": placeholder });
  const status = element("p", { role: "status" }), list = element("div");
  const more = element("button", { type: "button", onclick: () => extend(ROWS_ADDED) }, "Show more");
  let texts = null, found = items, words = [];

  function row(item) {
    const ontoggle = () => details.children.length === 1 && details.append(element("div", {}, body(item, words)));
    const details = element("details", { ontoggle },
      element("summary", {}, head(item, words).map((cell) => element("span", {}, cell))));
    return details;
  }

  function extend(number) {
    list.append(...found.slice(list.children.length, list.children.length + number).map(row));
    more.hidden = list.children.length >= found.length;
  }

  function update() {
    words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length) texts ??= items.map((item) => textOf(item).toLowerCase());
    const chosen = filters.filter(([choice]) => choice.value);
    found = items.filter((item, at) => chosen.every(([choice, valueOf]) => valueOf(item) === choice.value) &&
      words.every((word) => texts[at].includes(word)));
    const all = counted(items.length, noun);
    status.textContent = found.length === items.length ? all : `${whole(found.length)} of ${all}`;
    list.replaceChildren();
    extend(rowsAtFirst);
  }

  update();
  return [element("div", { class: "controls", oninput: update }, search, filters.map(([choice]) => choice)), status, list, more];
}

function filterBy(label, items, valueOf) {
  const counts = new Map();
  for (const value of items.map(valueOf).filter(Boolean)) counts.set(value, (counts.get(value) ?? 0) + 1);
  const choices = [...counts].sort((a, b) => b[1] - a[1]).slice(0, 100);
  const options = choices.map(([value, number]) => [value, `${value} (${whole(number)})`]);
  return counts.size > 1 ? [[menu(label, [["", label], ...options]), valueOf]] : [];
}

function failureList({ columns, rows }) {
  const items = rows.map((row) => {
    const item = {};
    columns.forEach((name, at) => (item[name] = row[at]));
    return item;
  });
  return searchable({
    items, noun: "failure", rowsAtFirst: 25, placeholder: "Search ids, feedback, responses, references and metadata",
    textOf: (item) => [spoken(item.outcome), ...Object.values(item)].join("\n"),
    filters: [
      ...filterBy("Any verdict", items, (item) => spoken(item.outcome)),
      ...filterBy("Any grader", items, (item) => item.grader),
    ],
    head: (item, words) => [
      marked(item.id, words), [dot(COLOURS[item.outcome]), spoken(item.outcome)], marked(item.feedback, words),
    ],
    body: (item, words) => [
      passage("Prompt", item.prompt, words),
      element("div", { class: "columns" },
        passage("Response", item.response, words), passage("Reference", item.reference, words)),
      passage("Feedback", item.feedback, words),
      passage("Metadata", item.metadata, words),
      element("h3", {}, `Task ${item.id} · response ${item.index} · ${item.grader || "no grader"} · ` +
        (item.reward === null ? "no reward" : `reward ${decimal(item.reward)}`)),
    ],
  });
}

function changeList(items) {
  const rate = (side) => (side.judged ? `${side.right}/${side.judged}` : decimal(side.reward));
  const account = (title, side, words) =>
    passage(`${title}: mean reward ${decimal(side.reward)}`, side.feedback ?? "No response failed.", words);
  return searchable({
    items, noun: "changed task", rowsAtFirst: 6, placeholder: "Search ids and feedback",
    textOf: (item) => [item.id, item.before.feedback, item.after.feedback].join("\n"),
    filters: filterBy("Better or worse", items, (item) => (item.step > 0 ? "better" : "worse")),
    head({ id, step, before, after }, words) {
      const ends = rate(before) === rate(after) ? [before.reward, after.reward].map(decimal) : [before, after].map(rate);
      const feedback = step > 0 ? before.feedback && `Before: ${before.feedback}` : after.feedback;
      return [marked(id, words), element("b", { class: tone(step) }, ends.join(" → ")), marked(feedback ?? "", words)];
    },
    body: ({ before, after }, words) =>
      element("div", { class: "columns" }, account("Before", before, words), account("Now", after, words)),
  });
}
