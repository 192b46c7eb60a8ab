// Puts the server's views on the page. Only a value whose name ends in "html" is HTML, and the server has cleaned it.

const STATES = {
  waiting: "not marked",
  marked: "marked",
  empty: "empty",
  disputed: "markers disagree",
  changed: "changed since it was marked",
  unplaced: "not found in its place",
  too_high: "marked above its points",
  checked: "has its points",
  short: "lost points",
};

export const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const warning = (text) => element("p", { className: "warning" }, text);
const badge = (state, text) => element("span", { className: `state ${state}` }, text);
// With two decimals, or three if it has no more.
const shown = (points) => points && Number(points.toFixed(Number(points.toFixed(3)) === points ? 3 : 2));
const signed = (points) => (points < 0 ? `−${shown(-points)}` : `+${shown(points)}`);

const sentences = (...texts) => texts.filter(Boolean).join(" ");

function prose(html) {
  return element("div", { className: "prose", innerHTML: html });
}

export function drawError(message) {
  byId("error").hidden = !message;
  byId("error").textContent = message;
}

export async function drawQuestion(overview) {
  document.title = `${overview.id}: marking ${overview.assignment}`;
  byId("assignment").textContent = overview.assignment;
  byId("sheet").textContent = overview.sheet;
  byId("prompt").innerHTML = overview.prompt_html;
  byId("model").innerHTML = overview.model_html;
  byId("of-a-question").hidden = overview.is_code;
  byId("of-code").hidden = !overview.is_code;
  byId("next-unmarked").firstChild.textContent = overview.is_code ? "Next that lost points " : "Next unmarked ";
  const options = overview.code_tasks.map((task) => new Option(task, task, false, task === overview.id));
  byId("code-tasks").replaceChildren(Object.assign(new Option("Code tasks", ""), { hidden: true }), ...options);
  byId("code-tasks").hidden = !options.length;
  byId("code-tasks").classList.toggle("current", overview.is_code);
  await drawMaths([byId("prompt"), byId("model")]);
}

export function drawProgress(overview, key, openQuestion) {
  const count = (state) => overview.answers.filter((answer) => answer.state === state).length;
  const total = overview.answers.length - count("empty") - count("checked");
  const parts = [`${count("marked")} of ${total} marked`];
  const others = { disputed: "in dispute", changed: "changed", unplaced: "not found", empty: "empty", checked: "passed" };
  for (const [state, words] of Object.entries(others)) {
    if (count(state)) parts.push(`${count(state)} ${words}`);
  }
  byId("progress").textContent = parts.join(" · ");
  Object.assign(byId("bar"), { max: total || 1, value: total ? count("marked") : 1 });
  const position = overview.answers.findIndex((answer) => answer.key === key) + 1;
  byId("position").textContent = `${position} of ${overview.answers.length}`;
  byId("open-list").classList.toggle("urgent", overview.notes.length > 0);

  const tabs = overview.questions.map((question) => {
    const isCurrent = question.id === overview.id;
    const done = isCurrent ? `${count("marked")}/${total}` : `${question.marked}/${question.total}`;
    const properties = { ariaCurrent: String(isCurrent), onclick: () => openQuestion(question.id) };
    return element("button", properties, `${question.id} `, element("span", { className: "quiet" }, done));
  });
  byId("questions").replaceChildren(...tabs);
}

export async function drawAnswer(overview, answer, curvesAddress, togglePassage) {
  byId("who").textContent = answer.label;
  byId("notes").replaceChildren(...answer.notes.map(warning));
  byId("answer").innerHTML = answer.answer_html;
  byId("answer").dataset.ifEmpty = whyEmpty(overview, answer);
  byId("source").textContent = answer.source;
  byId("feedback").textContent = answer.feedback;
  drawEarlier(answer.earlier);
  drawPassages(overview, answer, togglePassage);
  const others = answer.other_answers.map((other) =>
    element("details", { open: !answer.passages.length }, element("summary", {}, `Their answer to ${other.id}`), prose(other.html)),
  );
  byId("other-answers").replaceChildren(...others);
  byId("work").hidden = !answer.tasks.length && !answer.code.length;
  const scores = answer.tasks.map((task) => badge(task.status, `${task.id} ${shown(task.score) ?? "–"}/${shown(task.maximum)}`));
  byId("tasks").replaceChildren(...scores);

  // A new element, since an image keeps showing the last student's curves until its new source has loaded.
  const curves = element("img", { id: "curves", alt: byId("curves").alt, hidden: !answer.has_curves });
  if (answer.has_curves) curves.src = curvesAddress;
  byId("curves").replaceWith(curves);

  // Whatever the marker has opened stays open for the next student.
  const wasOpen = new Map([...byId("code").children].map((each) => [each.firstChild.textContent, each.open]));
  const pieces = answer.code.map((code, index) => {
    const open = wasOpen.get(code.title) ?? index === 0;
    return element("details", { open }, element("summary", {}, code.title), element("pre", { innerHTML: code.html }));
  });
  byId("code").replaceChildren(...pieces);
  byId("student").scrollTop = document.querySelector("main").scrollTop = 0;
  await drawMaths(byId("student").querySelectorAll(".prose"));
}

function whyEmpty(overview, answer) {
  if (overview.is_code) return "No code for this task was found. The rest of their code is below.";
  return answer.marks.state === "empty" ? "No answer was found. It earns 0 without a mark." : "Nothing is in its place.";
}

function drawEarlier(earlier) {
  byId("now").hidden = byId("before").hidden = !earlier;
  const checks = earlier?.checks ?? null;
  byId("before-title").textContent = `When it was marked${checks === null ? "" : `, and the checks gave ${checks}`}`;
  byId("earlier").innerHTML = earlier?.html ?? "";
  byId("compared").hidden = !earlier?.changes_html;
  byId("changes").innerHTML = earlier?.changes_html ?? "";
}

function drawPassages(overview, answer, togglePassage) {
  const boxes = answer.passages.map((passage) => {
    const isIncluded = passage.answers.includes(overview.id);
    const label = isIncluded ? `Take it out of ${overview.id}` : `This answers ${overview.id}`;
    const properties = { disabled: isIncluded && !passage.is_own, onclick: () => togglePassage(passage.key) };
    const taken = passage.answers.length > 0 && `It is taken as a part of ${passage.answers.join(" and ")}.`;
    const place = element("span", { className: "quiet" }, sentences(`In ${passage.place}.`, taken));
    if (passage.is_new) place.prepend(badge("changed", "new"), " ");
    const heading = element("p", { className: "row" }, place, element("button", properties, label));
    return element("div", { className: "passage" }, heading, isIncluded ? "" : prose(passage.html));
  });
  const summary = element("summary", {}, "Writing that belongs to no question");
  byId("passages").replaceChildren(boxes.length ? element("details", { open: true }, summary, ...boxes) : "");
}

export function drawMarks(marks, toggleItem, editItem) {
  const own = marks.own;
  const counting = own && own.points !== null && !own.is_stale ? own : null;
  byId("state").className = `state ${marks.state}`;
  byId("state").textContent = STATES[marks.state];
  byId("maximum").textContent = shown(marks.maximum);
  const starts = { zero: "adds up from 0", full: `takes off from ${shown(marks.maximum)}`, checks: `starts from the checks' ${shown(marks.checks) ?? 0}` };
  byId("start").textContent = marks.items.length || marks.start === "checks" ? starts[marks.start] : "has no items yet";
  if (document.activeElement !== byId("points")) byId("points").value = shown(counting?.points) ?? "";
  byId("points").placeholder = marks.start === "checks" ? (shown(marks.checks) ?? "–") : "–";
  byId("sum").textContent = counting ? meaning(counting, marks) : "";
  byId("keep").hidden = !marks.keep;
  byId("keep").firstChild.textContent = `${marks.keep} `;
  byId("overrule").hidden = !(counting && (marks.state === "disputed" || own.is_overruled));

  const notes = marks.others.filter((mark) => mark.points !== null || mark.comment).map(otherMark);
  if (own?.is_stale) notes.unshift(warning(lines(`You gave an earlier version ${shown(own.points)}, so that does not count.`, own)));
  if (own?.is_read_otherwise) notes.unshift(warning("These files were read otherwise when you marked them. Your mark counts."));
  if (counting?.typed_out_of) notes.unshift(warning(`You typed ${shown(own.points)} when this was out of ${shown(own.typed_out_of)}.`));
  if (own?.is_overruled) notes.unshift(warning("Another marker has overruled your mark."));
  if (marks.state === "disputed") notes.unshift(warning("The markers disagree, so this student has no score yet."));
  byId("others").replaceChildren(...notes);

  const rows = marks.items.map((item, index) => {
    const isGiven = counting?.items.some((each) => each.key === item.key) ?? false;
    const retired = item.is_retired ? element("em", { className: "retired quiet" }, " No longer in the rubric.") : "";
    const toggle = element(
      "button",
      { className: "item", ariaPressed: String(isGiven), onclick: () => toggleItem(item.key) },
      index < 9 ? element("kbd", {}, index + 1) : element("span", {}),
      element("strong", {}, signed(item.points)),
      element("span", {}, item.text, retired),
    );
    const properties = { className: "edit", ariaLabel: `Edit item ${index + 1}`, onclick: () => editItem(item.key) };
    return element("li", {}, toggle, item.is_retired ? "" : element("button", properties, "Edit"));
  });
  byId("items").replaceChildren(...rows);
}

// What the items that are lit do not say by themselves.
function meaning(mark, marks) {
  const start = { zero: "no points", full: "full points", checks: "what the checks gave" }[mark.start] ?? `the ${shown(mark.base)} that you typed`;
  const hasParts = mark.items.length > 0 || mark.adjust !== 0;
  const goesWithoutSaying = mark.start ? mark.items.length > 0 && mark.start === marks.start : !hasParts;
  const beyond = mark.items.reduce((sum, item) => sum + item.points, mark.base + mark.adjust) - mark.points;
  return sentences(
    !goesWithoutSaying && `${hasParts ? "Your mark starts from" : "You gave"} ${start}.`,
    mark.adjust && `It has your adjustment of ${signed(mark.adjust)}.`,
    Math.abs(beyond) > 0.0051 && `It cannot go ${beyond < 0 ? "below" : "above"} ${shown(mark.points)}.`,
  );
}

function lines(first, mark) {
  return [first, ...mark.items.map((item) => `${signed(item.points)} ${item.text}`)].join("\n");
}

function otherMark(mark) {
  let verdict = mark.points === null ? " left a comment" : ` gave ${shown(mark.points)}`;
  if (mark.typed_out_of) verdict += ` when this was out of ${mark.typed_out_of}`;
  if (mark.is_stale || mark.is_read_otherwise) verdict += " on an earlier version";
  if (mark.is_overruled) verdict += " (overruled)";
  if (mark.is_too_high) verdict += " (too high to count)";
  return element("p", {}, element("strong", {}, mark.marker), `${lines(verdict, mark)}\n${mark.comment}`.trimEnd());
}

export function drawList(overview, openAnswer) {
  const wanted = byId("filter").value.toLowerCase();
  const matching = overview.answers.filter((each) => `${each.label} ${STATES[each.state]}`.toLowerCase().includes(wanted));
  const rows = matching.map((answer) =>
    element(
      "button",
      { onclick: () => openAnswer(answer.key) },
      element("span", {}, answer.label),
      badge(answer.state, STATES[answer.state]),
      element("span", {}, shown(answer.points) ?? ""),
    ),
  );
  byId("class-notes").replaceChildren(...overview.notes.map(warning));
  byId("list").replaceChildren(...rows);
}
