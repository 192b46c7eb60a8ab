// Puts the server's views on the page. Only a value whose name ends in "html" is HTML, and the server has cleaned it.

const STATES = {
  waiting: "not marked",
  marked: "marked",
  empty: "empty",
  disputed: "markers disagree",
  changed: "changed since it was marked",
};

export const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const warning = (text) => element("p", { className: "warning" }, text);
const badge = (state, text) => element("span", { className: `state ${state}` }, text);
const signed = (points) => (points < 0 ? `−${-points}` : `+${points}`);

export function drawError(message) {
  byId("error").hidden = !message;
  byId("error").textContent = message;
}

export function drawQuestion(overview) {
  document.title = `${overview.id}: marking ${overview.assignment}`;
  byId("assignment").textContent = overview.assignment;
  byId("sheet").textContent = overview.sheet;
  byId("prompt").innerHTML = overview.prompt_html;
  byId("model").innerHTML = overview.model_html;
  byId("maximum").textContent = overview.maximum;
  byId("start").textContent = overview.start ? `takes off from ${overview.start}` : "adds up from 0";
}

export function drawProgress(overview, key, openQuestion) {
  const count = (state) => overview.answers.filter((answer) => answer.state === state).length;
  const total = overview.answers.length - count("empty");
  const parts = [`${count("marked")} of ${total} marked`];
  for (const [state, words] of [["disputed", "in dispute"], ["changed", "changed"], ["empty", "empty"]]) {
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

export function drawAnswer(answer, curvesAddress) {
  byId("who").textContent = answer.label;
  byId("notes").replaceChildren(...answer.notes.map(warning));
  byId("answer").innerHTML = answer.answer_html;
  byId("source").textContent = answer.source;
  const scores = answer.tasks.map((task) => badge(task.status, `${task.id} ${task.score ?? "–"}/${task.maximum}`));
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
  byId("student").scrollTop = 0;
}

export function drawMarks(overview, marks, toggleItem, editItem) {
  const own = marks.own;
  byId("state").className = `state ${marks.state}`;
  byId("state").textContent = STATES[marks.state];
  if (document.activeElement !== byId("points")) byId("points").value = own?.points ?? "";
  byId("adjust").hidden = !own?.adjust;
  byId("adjust").textContent = own?.adjust ? `With your adjustment of ${signed(own.adjust)}.` : "";
  byId("keep").hidden = !(own?.is_stale && own.points !== null);
  const hasOwnPoints = own && own.points !== null && !own.is_stale;
  byId("overrule").hidden = !(hasOwnPoints && (marks.state === "disputed" || own.is_overruled));

  const notes = marks.others.map((mark) => otherMark(mark, overview.items));
  if (own?.is_stale) notes.unshift(warning("You marked an earlier version of this answer, so that mark does not count."));
  if (own?.is_overruled) notes.unshift(warning("Another marker has overruled your mark."));
  if (marks.state === "disputed") notes.unshift(warning("The markers disagree, so this student has no score yet."));
  byId("others").replaceChildren(...notes);

  const rows = overview.items.map((item, index) => {
    const isGiven = own?.items.includes(item.key) ?? false;
    const toggle = element(
      "button",
      { className: "item", ariaPressed: String(isGiven), onclick: () => toggleItem(index) },
      index < 9 ? element("kbd", {}, index + 1) : element("span", {}),
      element("strong", {}, signed(item.points)),
      element("span", {}, item.text),
    );
    const properties = { className: "edit", ariaLabel: `Edit item ${index + 1}`, onclick: () => editItem(item.key) };
    return element("li", {}, toggle, element("button", properties, "Edit"));
  });
  byId("items").replaceChildren(...rows);
}

function otherMark(mark, items) {
  let verdict = mark.points === null ? " left a comment" : ` gave ${mark.points}`;
  if (mark.is_stale) verdict += " on an earlier version";
  if (mark.is_overruled) verdict += " (overruled)";
  const given = items.filter((item) => mark.items.includes(item.key));
  const lines = [verdict, ...given.map((item) => `${signed(item.points)} ${item.text}`), mark.comment];
  return element("p", {}, element("strong", {}, mark.marker), lines.filter(Boolean).join("\n"));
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
      element("span", {}, answer.points ?? ""),
    ),
  );
  byId("class-notes").replaceChildren(...overview.notes.map(warning));
  byId("list").replaceChildren(...rows);
}
