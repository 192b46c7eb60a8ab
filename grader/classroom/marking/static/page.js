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
let arePointsTyped = false;

let queue = Promise.resolve();
let queued = 0;
let failures = 0;
let moves = 0;
const heldKeys = [];

function enqueue(action) {
  const failuresBefore = failures;
  queued += 1;
  showWhetherBusy();
  queue = queue.then(async () => {
    try {
      if (failures === failuresBefore) await action();
    } catch (error) {
      failures += 1;
      drawError(error.message);
    }
    queued -= 1;
    showWhetherBusy();
  });
}

const queuing = (action) => (...values) => enqueue(() => action(...values));

// For an action that changes the answer on the screen, or opens a dialog. Keys are held back until it ends, so that
// a comment which is typed early cannot land on the student before.
function moving(action) {
  return (...values) => {
    const failuresBefore = failures;
    moves += 1;
    enqueue(() => action(...values));
    queue = queue.then(() => {
      moves -= 1;
      if (failures !== failuresBefore) heldKeys.length = 0;
      while (heldKeys.length && !moves) pressHeld(heldKeys.shift());
      showWhetherBusy();
    });
  };
}

function showWhetherBusy() {
  document.body.ariaBusy = String(queued + moves > 0);
}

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
  drawMarks(overview, marks, queuing(toggleItem), moving(editItem));
  drawProgress(overview, key, moving(openQuestion));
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
  drawList(overview, moving(openAnswer));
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

function startTyping(box) {
  box.focus();
  if (box === byId("points")) box.select();
}

const BUTTONS = {
  "next-unmarked": ["n", moving(nextUnmarked)],
  next: ["ArrowRight", moving(() => step(1))],
  previous: ["ArrowLeft", moving(() => step(-1))],
  zero: ["0", queuing(() => give(0))],
  full: ["f", queuing(() => give(overview.maximum))],
  clear: ["x", queuing(() => give(null))],
  keep: ["k", queuing(keep)],
  overrule: ["o", queuing(overrule)],
  "add-item": ["a", moving(() => editItem(""))],
  "toggle-source": ["t", toggleSource],
  "open-list": ["l", moving(openList)],
  "open-help": ["?", () => byId("help-dialog").showModal()],
};
const KEYS = new Map([
  ...Object.values(BUTTONS),
  ...[1, 2, 3, 4, 5, 6, 7, 8, 9].map((number) => [String(number), queuing(() => toggleItem(number - 1))]),
  ["[", moving(() => stepQuestion(-1))],
  ["]", moving(() => stepQuestion(1))],
  ["c", () => startTyping(byId("comment"))],
  ["p", () => startTyping(byId("points"))],
  ["h", () => byId("names").click()],
]);

function typingBox() {
  return document.activeElement.matches("textarea, input:not([type=checkbox])") ? document.activeElement : null;
}

function onKey(event) {
  // Many keyboards need AltGr or Option for the brackets.
  const isShortcut = event.metaKey || ((event.ctrlKey || event.altKey) && !["[", "]"].includes(event.key));
  if (isShortcut || event.isComposing) return;
  if (moves && !/^F\d/.test(event.key)) {
    event.preventDefault();
    if (!event.repeat) heldKeys.push(event.key);
  } else if (press(event.key, event.repeat)) {
    event.preventDefault();
  }
}

// Returns whether the key is one of the page's own.
function press(name, isRepeat) {
  if (document.querySelector("dialog[open]")) return false;
  if (typingBox()?.matches("#comment, #points")) {
    const endsTyping = name === "Escape" || name === "Enter";
    if (endsTyping) byId("student").focus();
    return endsTyping;
  }
  const action = KEYS.get(name.length === 1 ? name.toLowerCase() : name);
  if (action && !isRepeat) action();
  return action !== undefined;
}

function pressHeld(name) {
  const box = typingBox();
  if (press(name, false) || !box || (name.length > 1 && name !== "Backspace")) return;
  if (name === "Backspace") box.value = box.value.slice(0, -1);
  else box.setRangeText(name, box.selectionStart, box.selectionEnd, "end");
  box.dispatchEvent(new Event("input"));
}

document.addEventListener("keydown", onKey);
for (const [id, [, action]] of Object.entries(BUTTONS)) byId(id).onclick = () => action();
for (const button of document.querySelectorAll("[data-closes]")) button.onclick = () => button.closest("dialog").close();
byId("names").onchange = moving(() => openQuestion(overview.id, key));
byId("filter").oninput = () => drawList(overview, moving(openAnswer));
byId("points").oninput = () => (arePointsTyped = true);
byId("points").onblur = () => {
  if (arePointsTyped) queuing(savePoints)(byId("points").value);
  arePointsTyped = false;
};
byId("comment").onblur = queuing(saveComment);
byId("comment").oninput = () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(queuing(saveComment), TYPING_PAUSE);
};
byId("item-remove").onclick = moving(() => saveItem(true));
byId("item-form").onsubmit = (event) => {
  event.preventDefault();
  moving(saveItem)(false);
};
window.addEventListener("beforeunload", (event) => {
  if (queued > 0 || arePointsTyped || isCommentUnsaved()) event.preventDefault();
});

moving(async () => {
  const [question, wanted] = location.hash.slice(1).split("/");
  await openQuestion(question || undefined, wanted);
  byId("student").focus();
})();
