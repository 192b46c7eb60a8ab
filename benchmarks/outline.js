// For rendering.py: what an element shows, as one line of words and structure.

(root) => {
  const ELEMENTS = new Set(
    "blockquote br caption code del em h1 h2 h3 hr img li ol pre s strong sub sup table td th tr u ul".split(" "),
  );
  const LAYOUT = new Set("menclose mfrac msqrt msub msubsup msup mtable mtr mover munder munderover".split(" "));
  const ROWS = { mlabeledtr: "mtr", linestack: "mtable", linebox: "mtr" };

  // JupyterLab draws a formula with HTML and we draw it with SVG. Both keep MathML's names, and each glyph's code.
  function formula(container) {
    if (container.querySelector("mjx-merror, [data-mml-node=merror]")) return "{an error}";
    const drawing = container.querySelector("mjx-math, svg");
    const layout = [], glyphs = [];
    for (const node of drawing.querySelectorAll("*")) {
      const name = node.dataset.mmlNode ?? node.localName.replace("mjx-", "");
      if (LAYOUT.has(ROWS[name] ?? name) && !node.closest("mjx-labels")) layout.push(ROWS[name] ?? name);
      const code = node.dataset.c ?? node.getAttribute("class")?.match(/mjx-c([0-9A-F]+)/)?.[1];
      const isStretched = node.closest("mjx-stretchy-h, mjx-stretchy-v, [data-mml-node=mo]:has(> svg)");
      if (isStretched) continue; // each puts a long brace or arrow together from other pieces
      if (code) glyphs.push(String.fromCodePoint(parseInt(code, 16)));
      else if (["text", "mjx-utext"].includes(node.localName)) glyphs.push(node.textContent);
    }
    const text = glyphs.join("").replaceAll("∥", "‖").replaceAll("ˆ", "^").replaceAll("″′′", "″");
    const kept = [...text].filter((each) => !/[\s\u2061-\u2064\u239b-\u23ff\ue000-\uf8ff]/u.test(each));
    const isDisplay = container.getAttribute("display") === "true";
    return `{${isDisplay ? "display " : ""}${kept.sort().join("")} ${layout.sort().join(" ")}}`;
  }

  function outline(node) {
    if (node.nodeType === Node.TEXT_NODE) return node.textContent;
    if (node.nodeType !== Node.ELEMENT_NODE || node.matches("style, .jp-InternalAnchorLink, .macros, .as-typed")) return "";
    if (node.localName === "mjx-container") return formula(node);
    if (node.localName === "input") return node.checked ? "☑" : "☐";
    if (node.localName === "pre") return ` <pre> ${node.textContent} </pre> `;
    let inside = [...node.childNodes].map(outline).join("");
    const colour = getComputedStyle(node).color;
    if (/^rgb\((255, 0, 0|0, 0, 255)\)/.test(colour)) inside = `[${colour} ${inside}]`;
    if (!ELEMENTS.has(node.localName)) return getComputedStyle(node).display === "inline" ? inside : ` ${inside} `;
    const details = ["start", "rowspan", "colspan"].map((name) => node.getAttribute(name) ?? "").join("");
    const name = { del: "s" }[node.localName] ?? node.localName;
    return ` <${name}${details}${name === "img" ? node.naturalWidth : ""}> ${inside} </${name}> `;
  }

  return outline(root);
}
