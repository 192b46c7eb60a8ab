// Sets MathJax up as JupyterLab does, less all that could load something or make a link. It comes before MathJax.

window.MathJax = {
  startup: { typeset: false },
  options: { enableMenu: false },
  svg: { fontCache: "none" },
  tex: {
    inlineMath: [["$", "$"], ["\\(", "\\)"]],
    packages: { "[-]": ["require", "autoload", "html", "action", "noerrors"] },
    macros: { require: ["", 1], href: ["#2", 2], class: ["#2", 2], cssId: ["#2", 2], style: ["#2", 2] },
    // A formula with a slip is still read by the marker.
    formatError: (jax, error) => jax.formatError({ message: `${jax.latex}   (${error.message})` }),
  },
};

// JupyterLab's MathJax, which is a version later, starts a new line at a \\ outside any environment.
function breakLines({ math }) {
  const outside = math.math.replace(/\\begin\{([^{}]*)\}[^]*?\\end\{\1\}|\\(substack|displaylines)\s*\{.*\}/g, "");
  if (outside.includes("\\\\")) math.math = `\\displaylines{${math.math}\n}`;
}

// Each answer starts afresh, so that one student's macros never change another's formulas.
window.drawMaths = async (answers) => {
  await MathJax.startup.promise;
  for (const answer of answers) {
    if (!/[$\\]/.test(answer.textContent)) continue;
    MathJax.startup.getComponents();
    MathJax.startup.input[0].preFilters.add(breakLines);
    try {
      MathJax.typeset([answer]);
    } catch {
      // Its formulas stay as they were typed.
    }
    for (const link of answer.querySelectorAll("mjx-container a")) link.replaceWith(...link.childNodes);
    for (const link of answer.querySelectorAll("mjx-container [href]")) link.removeAttribute("href");
  }
};
