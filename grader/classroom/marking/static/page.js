// The marking page. Every action joins one queue, so a key that is pressed early acts on the answer that it was
// meant for. If an action fails, those behind it are dropped and the page stays where it is.

import { byId, drawAnswer, drawError, drawList, drawMarks, drawProgress, drawQuestion } from "./drawing.js";

const TYPING_PAUSE = 300; // milliseconds after which a comment is saved
const NEEDS_A_MARK = ["waiting", "disputed", "changed"];

let overview; // the question, across the class
let key; // of the hand-in that is shown
let marks; // of its answer
let editedItem = "";
let typingTimer;

let queue = Promise.resolve();
let queued = 0;
let failures = 0;

function enqueue(action) {
  const failuresBefore = failures;
  queued += 1;
  document.body.ariaBusy = "true";
  queue = queue.then(async () => {
    try {
      if (failures === failuresBefore) await action();
    } catch (error) {
      failures += 1;
      drawError(error.message);
    }
    queued -= 1;
    document.body.ariaBusy = String(queued > 0);
  });
}

const queuing = (action) => (...values) => enqueue(() => action(...values));

async function ask(path, { body, ...query } = {}) {
  if (byId("names").checked) query.names = "";
  const options = body && { method: "PUT", body: JSON.stringify(body), keepalive: true };
  let response;
  try {
    response = await fetch(`${path}?${new URLSearchParams(query)}`, options);
  } catch {
    throw new Error("grade mark is no longer running, so this was not saved. Start it again, and open its new address.");
  }
  if (response.ok) return response.json();
  const reply = await response.json().catch(() => ({}));
  throw new Error(reply.error ?? `That failed (${response.status}). Look at the terminal in which grade mark runs.`);
}

function numberIn(text) {
  const number = Number(text.trim().replace(",", ".").replace("−", "-"));
  if (!text.trim() || !Number.isFinite(number)) throw new Error(`"${text}" is not a number, so it was not saved.`);
  return number;
}

// Moving about

async function loadOverview(question = overview?.id) {
  overview = await ask("overview", question ? { question } : {});
}

async function show(wanted) {
  const answer = await ask(`answers/${overview.id}/${wanted}`);
  key = wanted;
  history.replaceState(null, "", `#${overview.id}/${key}`);
  drawError("");
  drawAnswer(answer, `curves/${overview.id}/${key}`);
  byId("comment").value = answer.marks.own?.comment ?? "";
  byId("points").value = answer.marks.own?.points ?? "";
  byId("saved").textContent = "";
  takeMarks(answer.marks);
}

function takeMarks(newMarks) {
  marks = newMarks;
  Object.assign(overview.answers[position()] ?? {}, { state: marks.state, points: marks.points });
  drawMarks(overview, marks, queuing(toggleItem), queuing(editItem));
  drawProgress(overview, key, queuing(openQuestion));
}

const position = () => overview.answers.findIndex((answer) => answer.key === key);

async function openQuestion(question, wanted) {
  await saveComment();
  const before = overview;
  try {
    await loadOverview(question);
    const find = (test) => overview.answers.find(test);
    const first = find((each) => each.key === wanted) ?? find((each) => NEEDS_A_MARK.includes(each.state));
    if (!overview.answers.length) throw new Error("No hand-in has been graded. Run grade batch again.");
    await show((first ?? overview.answers[0]).key);
  } catch (error) {
    overview = before; // the last question's answer is still on the screen
    throw error;
  }
  drawQuestion(overview);
}

async function openAnswer(wanted) {
  await saveComment();
  byId("list-dialog").close();
  await show(wanted);
}

function step(by) {
  return openAnswer(overview.answers.at((position() + by) % overview.answers.length).key);
}

function stepQuestion(by) {
  const ids = overview.questions.map((question) => question.id);
  return openQuestion(ids.at((ids.indexOf(overview.id) + by) % ids.length));
}

async function nextUnmarked() {
  await saveComment();
  await loadOverview(); // others may have marked some since
  const after = position() + 1;
  const inTurn = [...overview.answers.slice(after), ...overview.answers.slice(0, after)];
  const next = inTurn.find((answer) => NEEDS_A_MARK.includes(answer.state));
  await show(next?.key ?? key);
  if (!next) {
    const isAllDone = overview.questions.every((question) => question.marked === question.total);
    byId("saved").textContent = isAllDone ? "Everything is marked." : "All marked. ] is the next question.";
  }
}

async function openList() {
  await loadOverview();
  drawList(overview, queuing(openAnswer));
  byId("list-dialog").showModal();
}

// Marking

// The marker's mark as it stands, in the form in which it is sent.
function decision() {
  const own = marks.own ?? { items: [], adjust: 0, points: null };
  const points = own.items.length ? null : own.points;
  return { version: marks.version, items: own.items, adjust: own.adjust, points, comment: byId("comment").value };
}

async function save(changes) {
  byId("saved").textContent = "Saving…";
  try {
    takeMarks(await ask(`answers/${overview.id}/${key}`, { body: { ...decision(), ...changes } }));
  } catch (error) {
    byId("saved").textContent = "Not saved";
    takeMarks(marks);
    throw error;
  }
  drawError("");
  byId("saved").textContent = "Saved";
}

async function toggleItem(index) {
  const item = overview.items[index];
  if (!item) return;
  const given = decision().items;
  const items = given.includes(item.key) ? given.filter((each) => each !== item.key) : [...given, item.key];
  await save({ items, points: null });
}

const give = (points) => save({ items: [], points });

function savePoints(typed) {
  return typed.trim() ? save({ points: numberIn(typed) }) : give(null);
}

function isCommentUnsaved() {
  const words = (text) => text.trim().replace(/\s+/g, " ");
  return marks !== undefined && words(byId("comment").value) !== words(marks.own?.comment ?? "");
}

async function saveComment() {
  clearTimeout(typingTimer);
  if (isCommentUnsaved()) await save({});
}

async function keep() {
  if (!byId("keep").hidden) await save({});
}

async function overrule() {
  const differing = marks.others.filter((mark) => mark.points !== marks.own?.points && !mark.is_stale);
  if (!byId("overrule").hidden) await save({ overrule: differing.map((mark) => mark.signature) });
}

// The rubric

async function editItem(itemKey) {
  await saveComment();
  if (itemKey) await loadOverview(); // for how many marks have it
  const item = overview.items.find((each) => each.key === itemKey);
  editedItem = item?.key ?? "";
  byId("item-text").value = item?.text ?? "";
  byId("item-points").value = item?.points ?? "";
  byId("item-uses").textContent = item ? `Answers with this item: ${item.uses}. New points go to all of them.` : "";
  byId("item-remove").hidden = !item;
  byId("item-error").hidden = true;
  byId("item-dialog").showModal();
}

async function saveItem(remove) {
  try {
    const points = remove ? 0 : numberIn(byId("item-points").value);
    await ask(`rubrics/${overview.id}`, { body: { key: editedItem, text: byId("item-text").value, points, remove } });
  } catch (error) {
    Object.assign(byId("item-error"), { hidden: false, textContent: error.message });
    return;
  }
  byId("item-dialog").close();
  await openQuestion(overview.id, key);
}

// Keys and buttons

function toggleSource() {
  byId("answer").hidden = !byId("answer").hidden;
  byId("source").hidden = !byId("answer").hidden;
}

// A letter that is typed next must land in the box, so this cannot wait in the queue.
function startTyping(box) {
  box.focus();
  if (box === byId("points")) box.select();
}

const BUTTONS = {
  "next-unmarked": ["n", queuing(nextUnmarked)],
  next: ["ArrowRight", queuing(() => step(1))],
  previous: ["ArrowLeft", queuing(() => step(-1))],
  zero: ["0", queuing(() => give(0))],
  full: ["f", queuing(() => give(overview.maximum))],
  clear: ["x", queuing(() => give(null))],
  keep: ["k", queuing(keep)],
  overrule: ["o", queuing(overrule)],
  "add-item": ["a", queuing(() => editItem(""))],
  "toggle-source": ["t", toggleSource],
  "open-list": ["l", queuing(openList)],
  "open-help": ["?", () => byId("help-dialog").showModal()],
};
const KEYS = new Map([
  ...Object.values(BUTTONS),
  ...[1, 2, 3, 4, 5, 6, 7, 8, 9].map((number) => [String(number), queuing(() => toggleItem(number - 1))]),
  ["[", queuing(() => stepQuestion(-1))],
  ["]", queuing(() => stepQuestion(1))],
  ["c", () => startTyping(byId("comment"))],
  ["p", () => startTyping(byId("points"))],
  ["h", () => byId("names").click()],
]);

function onKey(event) {
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !["[", "]"].includes(event.key);
  if (isShortcut || event.isComposing || document.querySelector("dialog[open]")) return;
  if (event.target.matches("#comment, #points")) {
    if (event.key === "Escape" || event.key === "Enter") {
      event.preventDefault();
      byId("student").focus();
    }
    return;
  }
  const action = KEYS.get(event.key.length === 1 ? event.key.toLowerCase() : event.key);
  if (action) {
    event.preventDefault();
    if (!event.repeat) action();
  }
}

document.addEventListener("keydown", onKey);
for (const [id, [, action]] of Object.entries(BUTTONS)) byId(id).onclick = () => action();
for (const button of document.querySelectorAll("[data-closes]")) button.onclick = () => button.closest("dialog").close();
byId("names").onchange = queuing(() => openQuestion(overview.id, key));
byId("filter").oninput = () => drawList(overview, queuing(openAnswer));
byId("points").onchange = (event) => queuing(savePoints)(event.target.value);
byId("comment").onchange = queuing(saveComment);
byId("comment").oninput = () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(queuing(saveComment), TYPING_PAUSE);
};
byId("item-remove").onclick = queuing(() => saveItem(true));
byId("item-form").onsubmit = (event) => {
  event.preventDefault();
  enqueue(() => saveItem(false));
};
window.addEventListener("beforeunload", (event) => {
  if (queued > 0 || isCommentUnsaved()) event.preventDefault();
});

enqueue(async () => {
  const [question, wanted] = location.hash.slice(1).split("/");
  await openQuestion(question || undefined, wanted);
  byId("student").focus();
});
