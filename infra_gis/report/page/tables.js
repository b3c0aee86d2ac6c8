"use strict";
// A click on a heading sorts by that column. Empty cells come last either way.
for (const table of document.querySelectorAll("table.sortable")) {
  const headings = [...table.tHead.rows[0].cells];
  const words = new Intl.Collator(undefined, { numeric: true });
  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const key = (cell) => {
      const text = cell.textContent.trim();
      if (cell.dataset.rank) return Number(cell.dataset.rank);
      return text && heading.classList.contains("n") ? parseFloat(text.replace(/[≤≥,]/g, "")) : text;
    };
    const rows = [...table.tBodies[0].rows].map((row) => [key(row.cells[column]), row]);
    rows.sort(([a], [b]) => {
      if (a === "" || b === "") return (a === "") - (b === "");
      return sign * (typeof a === "number" && typeof b === "number" ? a - b : words.compare(a, b));
    });
    table.tBodies[0].replaceChildren(...rows.map(([, row]) => row));
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  }));
}

// Calls back with the pixels of the screen by which the pointer was dragged.
function onDrag(element, moved) {
  let last = null, dragged = false;
  element.addEventListener("pointerdown", (event) => { last = event; dragged = false; });
  element.addEventListener("pointermove", (event) => {
    if (!last || !event.buttons) return;
    const x = event.clientX - last.clientX, y = event.clientY - last.clientY;
    if (!dragged && Math.hypot(x, y) < 4) return;
    element.setPointerCapture(event.pointerId);
    dragged = true;
    last = event;
    moved(x, y, event);
  });
  element.addEventListener("pointerup", () => { last = null; });
}

// The wheel alone scrolls the page. A pinch on a touchpad arrives as Ctrl and the wheel.
function onZoom(element, zoomed) {
  element.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomed(Math.exp(-Math.max(-50, Math.min(50, event.deltaY)) / 100), event);
  }, { passive: false });
}
