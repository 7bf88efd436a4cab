"use strict";
const form = document.getElementById("filters");
const [find, target, op, state] = ["find", "target", "op", "status"].map((id) => document.getElementById(id));
const findings = [...document.querySelectorAll(".finding")];

function filter() {
  const words = find.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const element of document.querySelectorAll("[data-target], [data-ops]")) {
    const { dataset } = element;
    element.hidden = Boolean(
      (target.value && dataset.target !== undefined && dataset.target !== target.value) ||
        (op.value && dataset.ops !== undefined && !dataset.ops.split(" ").includes(op.value)) ||
        (dataset.status &&
          ((state.value && dataset.status !== state.value) ||
            !words.every((word) => element.textContent.toLowerCase().includes(word)))),
    );
  }
  for (const section of document.querySelectorAll(".findings")) {
    section.hidden = !section.querySelector(".finding:not([hidden])");
  }
  const shown = findings.filter((finding) => !finding.hidden).length;
  document.getElementById("shown").value = `${shown} of ${findings.length} findings shown`;
}

async function copy(button) {
  const command = button.nextElementSibling;
  getSelection().selectAllChildren(command);
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Ctrl+C"; // A page served over plain HTTP has no clipboard; the command is selected.
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

form.addEventListener("input", filter);
form.addEventListener("reset", () => setTimeout(filter));
form.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("click", ({ target: clicked }) => {
  if (clicked.matches("[data-copy]")) copy(clicked);
  if (clicked.matches("[data-pick-op]")) {
    form.reset();
    target.value = clicked.dataset.pickTarget;
    op.value = clicked.dataset.pickOp;
    filter();
    findings.find((finding) => !finding.hidden)?.querySelector("summary").focus();
  }
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") form.reset();
  if (event.key === "/" && event.target !== find) {
    event.preventDefault();
    find.focus();
  }
});
filter();
