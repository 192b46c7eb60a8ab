// The marking page. Every action joins one queue, so a key that is pressed early acts on the answer that it was
// meant for. If an action fails, those behind it are dropped and the page stays where it is.

import { byId, drawAnswer, drawError, drawList, drawMarks, drawProgress, drawQuestion } from "./drawing.js";

const TYPING_PAUSE = 300; // milliseconds after which a comment is saved
const LOST_KEYS_PAUSE = 1500; // without a key, after which keys act again once some have been dropped
const NEEDS_A_MARK = ["waiting", "unplaced", "disputed", "changed", "too_high", "short"];

let overview; // the task, across the class
let key; // of the hand-in that is shown
let shownPlace; // the task and that key
let marks; // of its answer, with the rubric
let savedComment = ""; // what the box held when it was last the same as the file
let editedItem;
let typingTimer;
let arePointsTyped = false;

let queue = Promise.resolve();
let queued = 0;
let failures = 0;
let moves = 0;
const heldKeys = [];
let ignoresKeysUntil = 0;

function enqueue(action) {
  const failuresBefore = failures;
  queued += 1;
  showWhetherBusy();
  queue = queue.then(async () => {
    try {
      if (failures === failuresBefore) await (marks ? action() : start());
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
      // The dropped keys may have opened a box, and what is typed next was meant for that.
      const dropped = failures === failuresBefore ? [] : heldKeys.splice(0);
      if (dropped.some((name) => /^[acp]$/i.test(name))) ignoresKeysUntil = Date.now() + LOST_KEYS_PAUSE;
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
  if (response.status === 403) {
    throw new Error("grade mark has been started again, so this page can save nothing. Open the new address that it printed.");
  }
  const reply = await response.json().catch(() => ({}));
  const message = reply.error ?? `That failed (${response.status}). Look at the terminal in which grade mark runs.`;
  throw Object.assign(new Error(message), { isOutOfDate: reply.is_out_of_date });
}

function numberIn(text) {
  const number = Number(text.trim().replace(",", ".").replace("−", "-"));
  if (!text.trim() || !Number.isFinite(number)) throw new Error(`"${text}" is not a number, so it was not saved.`);
  return number;
}

// Moving about

async function loadOverview(task = overview?.id) {
  overview = await ask("overview", task ? { task } : {});
}

async function show(wanted) {
  const answer = await ask(`answers/${overview.id}/${wanted}`);
  const place = `#${overview.id}/${wanted}`;
  if (place !== shownPlace) {
    byId("comment").value = savedComment = "";
    byId("points").value = "";
  }
  [key, shownPlace] = [wanted, place];
  history.replaceState(null, "", place);
  drawError("");
  byId("saved").textContent = "";
  takeMarks(answer.marks);
  await drawAnswer(overview, answer, `curves/${overview.id}/${key}`, moving(togglePassage));
}

// A comment that is being typed stays in its box.
function takeMarks(newMarks) {
  marks = newMarks;
  const comment = marks.own?.comment ?? "";
  if (!isCommentUnsaved() && words(comment) !== words(savedComment)) byId("comment").value = savedComment = comment;
  Object.assign(overview.answers[position()] ?? {}, { state: marks.state, points: marks.points });
  drawMarks(marks, queuing(toggleItem), moving(editItem));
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
  await drawQuestion(overview);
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
  const ids = overview.is_code ? overview.code_tasks : overview.questions.map((question) => question.id);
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
    const isAllDone = !overview.is_code && overview.questions.every((question) => question.marked === question.total);
    byId("saved").textContent = isAllDone ? "Everything is marked." : "All marked. ] is the next task.";
  }
}

async function openList() {
  await loadOverview();
  drawList(overview, moving(openAnswer));
  byId("list-dialog").showModal();
}

// Marking

// Sends one change, with what it was made on. If that is out of date, the page shows what the folder has now.
async function save(change) {
  byId("saved").textContent = "Saving…";
  let saved;
  try {
    saved = await ask(`answers/${overview.id}/${key}`, { body: { ...change, version: marks.version, view: marks.view } });
  } catch (error) {
    await (error.isOutOfDate ? catchUp() : takeMarks(marks));
    byId("saved").textContent = "Not saved";
    throw error;
  }
  if (change.action === "comment") savedComment = change.comment;
  await (saved.handin === marks.handin ? takeMarks(saved) : show(key));
  drawError("");
  byId("saved").textContent = "Saved";
}

// If the comment was changed elsewhere too, the box gets both, so that neither is lost.
async function catchUp() {
  await show(key);
  const theirs = marks.own?.comment ?? "";
  if (words(theirs) === words(savedComment)) return;
  const ours = byId("comment").value;
  const added = ours.startsWith(savedComment) ? ours.slice(savedComment.length) : ours;
  byId("comment").value = `${theirs}\n${added.trimStart()}`.trimStart();
  savedComment = theirs;
}

// For when the marker comes back from another tab or from a spreadsheet.
async function refresh() {
  const answer = await ask(`answers/${overview.id}/${key}`).catch(() => null);
  if (answer?.marks.version === marks.version && answer.marks.handin === marks.handin) takeMarks(answer.marks);
}

async function toggleItem(itemKey) {
  if (itemKey) await save({ action: "item", key: itemKey });
}

async function togglePassage(passageKey) {
  await saveComment();
  await save({ action: "passage", key: passageKey });
  await show(key);
}

function savePoints(typed) {
  if (!typed.trim()) return save({ action: "clear" });
  return save({ action: /^\s*[+−-]/.test(typed) ? "adjust" : "points", points: numberIn(typed) });
}

const words = (text) => text.trim().replace(/\s+/g, " ");

function isCommentUnsaved() {
  return marks !== undefined && byId("comment").value.trim() !== savedComment.trim();
}

async function saveComment() {
  clearTimeout(typingTimer);
  if (isCommentUnsaved()) await save({ action: "comment", comment: byId("comment").value, was: savedComment });
}

async function overrule() {
  if (byId("overrule").hidden) throw new Error("No other mark disagrees with one of yours, so there is nothing to settle.");
  await save({ action: "overrule" });
}

// The rubric

async function editItem(itemKey) {
  await saveComment();
  await refresh();
  fillItemForm(itemKey);
  byId("item-error").hidden = true;
  byId("item-dialog").showModal();
}

function fillItemForm(itemKey) {
  editedItem = marks.items.find((each) => each.key === itemKey && !each.is_retired);
  byId("item-text").value = editedItem?.text ?? "";
  byId("item-points").value = editedItem?.points ?? "";
  byId("item-uses").textContent = editedItem ? `Marks with this item: ${editedItem.uses}. New points go to all of them.` : "";
  byId("item-remove").hidden = !editedItem;
}

async function saveItem(remove) {
  try {
    const points = remove ? 0 : numberIn(byId("item-points").value);
    const was = editedItem && { text: editedItem.text, points: editedItem.points };
    await ask(`rubrics/${overview.id}`, { body: { key: editedItem?.key, text: byId("item-text").value, points, remove, was } });
  } catch (error) {
    if (error.isOutOfDate) {
      await refresh();
      fillItemForm(editedItem.key);
    }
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
  zero: ["0", queuing(() => save({ action: "zero" }))],
  full: ["f", queuing(() => save({ action: "full" }))],
  clear: ["x", queuing(() => save({ action: "clear" }))],
  keep: ["k", queuing(() => save({ action: "keep" }))],
  overrule: ["o", queuing(overrule)],
  "add-item": ["a", moving(() => editItem(""))],
  "toggle-source": ["t", toggleSource],
  "open-list": ["l", moving(openList)],
  "open-help": ["?", () => byId("help-dialog").showModal()],
};
const KEYS = new Map([
  ...Object.values(BUTTONS),
  ...[1, 2, 3, 4, 5, 6, 7, 8, 9].map((number) => [String(number), queuing(() => toggleItem(marks.items[number - 1]?.key))]),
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
  if (isShortcut && event.key === "Enter" && typingBox() === byId("comment")) byId("student").focus();
  if (isShortcut || event.isComposing) return;
  if (Date.now() < ignoresKeysUntil) {
    ignoresKeysUntil = Date.now() + LOST_KEYS_PAUSE;
  } else if (moves && !/^F\d/.test(event.key)) {
    event.preventDefault();
    if (!event.repeat) heldKeys.push(event.key);
  } else if (press(event.key, event.repeat)) {
    event.preventDefault();
  }
}

// Returns whether the key is one of the page's own.
function press(name, isRepeat) {
  if (document.querySelector("dialog[open]") || document.activeElement === byId("code-tasks")) return false;
  if (typingBox()?.matches("#comment, #points")) {
    const endsTyping = name === "Escape" || (name === "Enter" && typingBox() === byId("points"));
    if (endsTyping) byId("student").focus();
    return endsTyping;
  }
  const action = KEYS.get(name.length === 1 ? name.toLowerCase() : name);
  if (action && !isRepeat) action();
  return action !== undefined;
}

function pressHeld(name) {
  const box = typingBox();
  const text = name === "Enter" && box === byId("comment") ? "\n" : name;
  if (press(name, false) || !box || (text.length > 1 && name !== "Backspace")) return;
  if (name === "Backspace") box.value = box.value.slice(0, -1);
  else box.setRangeText(text, box.selectionStart, box.selectionEnd, "end");
  box.dispatchEvent(new Event("input"));
}

document.addEventListener("keydown", onKey);
for (const [id, [, action]] of Object.entries(BUTTONS)) byId(id).onclick = () => action();
for (const button of document.querySelectorAll("[data-closes]")) button.onclick = () => button.closest("dialog").close();
byId("names").onchange = moving(() => openQuestion(overview.id, key));
byId("code-tasks").onchange = ({ target }) => {
  moving(openQuestion)(target.value);
  byId("student").focus();
};
window.addEventListener("focus", () => marks && !moves && enqueue(refresh));
window.addEventListener("hashchange", moving(start));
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

// Until this has worked, any action tries it again.
async function start() {
  const [task, wanted] = location.hash.slice(1).split("/");
  await openQuestion(task || undefined, wanted);
  byId("student").focus();
}

moving(start)();
