// Pan and zoom, and the link between a distress and its row.
for (const figure of document.querySelectorAll("figure.map")) {
  const svg = figure.querySelector("svg"), world = svg.querySelector(".world"), bar = svg.querySelector(".bar");
  const { width, height } = svg.viewBox.baseVal, fine = Number(figure.dataset.fine);
  const labels = [...svg.querySelectorAll(".labels text")].map((text) => [text, +text.getAttribute("x"), +text.getAttribute("y")]);
  const all = world.getBBox(), least = Math.min(1, 0.8 * fine * width / all.width, 0.8 * fine * height / all.height);
  let zoom = 1, left = 0, top = 0;

  // Two maps of one place move together.
  const show = () => figure.parentNode.dispatchEvent(new CustomEvent("move", { detail: [zoom, left, top] }));
  figure.parentNode.addEventListener("move", (event) => {
    [zoom, left, top] = event.detail;
    world.setAttribute("transform", `translate(${left} ${top}) scale(${zoom / fine})`);
    for (const [text, x, y] of labels) {
      text.setAttribute("x", left + x * zoom);
      text.setAttribute("y", top + y * zoom);
    }
    if (!bar) return;
    const metres = figure.dataset.metres / zoom, power = 10 ** Math.floor(Math.log10(150 * metres));
    const length = Number(([5, 2, 1].find((step) => step * power <= 150.001 * metres) * power).toPrecision(1));
    bar.firstChild.setAttribute("d", `M0 -6v6h${length / metres}v-6`);
    bar.lastChild.textContent = length >= 1000 ? `${length / 1000} km` : `${length} m`;
  });
  const zoomBy = (factor, event) => {
    const at = event ? new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse()) : { x: width / 2, y: height / 2 };
    const next = Math.max(least, Math.min(fine, zoom * factor));
    left = at.x - (at.x - left) * next / zoom;
    top = at.y - (at.y - top) * next / zoom;
    zoom = next;
    show();
  };
  onZoom(svg, zoomBy);
  onDrag(svg, (x, y) => { left += x * width / svg.clientWidth; top += y * width / svg.clientWidth; show(); });
  svg.addEventListener("dblclick", (event) => zoomBy(2, event));
  for (const button of figure.querySelectorAll("button")) button.addEventListener("click", () => {
    if (!button.dataset.zoom) [zoom, left, top] = [1, 0, 0];
    zoomBy(+(button.dataset.zoom ?? 1));
  });

  const table = document.getElementById(figure.dataset.rows);
  if (!table) continue;
  table.classList.add("linked");
  const rows = new Map([...table.tBodies[0].rows].map((row) => [row.cells[0].textContent, row]));
  const marks = new Map([...svg.querySelectorAll(".mark")].map((mark) => [mark.dataset.id, mark]));
  let chosen = [];
  const choose = (id) => {
    for (const one of chosen) one.classList.remove("chosen");
    const row = rows.get(id), link = document.createElement("a");
    chosen = [row, marks.get(id)];
    for (const one of chosen) one.classList.add("chosen");
    const said = [...row.cells].filter((cell) => cell.textContent).map((cell) => `${table.tHead.rows[0].cells[cell.cellIndex].textContent}: ${cell.textContent}`);
    link.textContent = "Show its row";
    link.href = `#${table.id}`;
    link.addEventListener("click", (event) => { event.preventDefault(); row.scrollIntoView({ block: "center" }); });
    figure.querySelector(".picked").replaceChildren(`${said.join(" · ")} `, link);
  };
  svg.addEventListener("click", (event) => {
    const mark = event.target.closest(".mark");
    if (mark) choose(mark.dataset.id);
  });
  table.tBodies[0].addEventListener("click", (event) => {
    const id = event.target.closest("tr").cells[0].textContent;
    if (!marks.has(id) || !getSelection().isCollapsed) return;
    choose(id);
    // The distress fills half of the map, which shows at least 4 m.
    const box = marks.get(id).getBBox();
    zoom = Math.max(1, Math.min(fine, figure.dataset.metres * width / 4, fine * width / box.width / 2, fine * height / box.height / 2));
    left = width / 2 - (box.x + box.width / 2) * zoom / fine;
    top = height / 2 - (box.y + box.height / 2) * zoom / fine;
    show();
    figure.scrollIntoView({ block: "nearest" });
  });
}
