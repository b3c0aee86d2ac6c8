// The 3D view. It fills a depth buffer itself, so that it needs no WebGL and prints as it stands.
const VIEWS = { above: [-0.62, 0.42], below: [-0.62, -0.36], side: [0, 0], plan: [0, Math.PI / 2] };
const buffers = {}; // shared by all views, which have one size

// Flat x, y, z in the model to pixels across, pixels down, and nearness.
function projected(points, { turn, tilt, scale, x, y }) {
  const out = new Float32Array(points.length);
  const ct = Math.cos(turn), st = Math.sin(turn), ce = Math.cos(tilt), se = Math.sin(tilt);
  for (let i = 0; i < points.length; i += 3) {
    const away = points[i] * st + points[i + 1] * ct;
    out[i] = x + scale * (points[i] * ct - points[i + 1] * st);
    out[i + 1] = y - scale * (points[i + 2] * ce + away * se);
    out[i + 2] = scale * (points[i + 2] * se - away * ce);
  }
  return out;
}

// Writes a triangle's nearness, its solid and its shade wherever it is the nearest so far.
function fillTriangle(p, a, b, c, solid, { width, height, near, solids, shades }) {
  const ux = p[b] - p[a], uy = p[b + 1] - p[a + 1], uz = p[b + 2] - p[a + 2];
  const vx = p[c] - p[a], vy = p[c + 1] - p[a + 1], vz = p[c + 2] - p[a + 2];
  const nx = uy * vz - uz * vy, ny = uz * vx - ux * vz, nz = ux * vy - uy * vx;
  if (!nz) return;
  const light = (-0.35 * nx - 0.7 * ny + 0.62 * nz) / Math.hypot(nx, ny, nz) * Math.sign(nz);
  const shade = 255 * (0.74 + 0.26 * light), corners = [a, b, c, a];
  const last = Math.min(height - 1, Math.max(p[a + 1], p[b + 1], p[c + 1]));
  for (let y = Math.max(0, Math.ceil(Math.min(p[a + 1], p[b + 1], p[c + 1]))); y <= last; y++) {
    let low = Infinity, high = -Infinity;
    for (let side = 0; side < 3; side++) {
      const from = corners[side], to = corners[side + 1];
      if ((p[from + 1] <= y) === (p[to + 1] <= y)) continue;
      const x = p[from] + (y - p[from + 1]) * (p[to] - p[from]) / (p[to + 1] - p[from + 1]);
      low = Math.min(low, x);
      high = Math.max(high, x);
    }
    for (let x = Math.max(0, Math.ceil(low)); x <= high && x < width; x++) {
      const z = p[a + 2] - (nx * (x - p[a]) + ny * (y - p[a + 1])) / nz, at = y * width + x;
      if (z > near[at]) { near[at] = z; solids[at] = solid; shades[at] = shade; }
    }
  }
}

function drawSolids(pen, model, view) {
  const { width, height } = pen.canvas, size = width * height;
  if (!buffers.image) {
    Object.assign(buffers, { width, height, image: pen.createImageData(width, height) });
    Object.assign(buffers, { near: new Float32Array(size), solids: new Int32Array(size), shades: new Uint8Array(size) });
  }
  const { near, solids, shades, image } = buffers, pixels = image.data;
  near.fill(-1e30);
  solids.fill(-1);
  pixels.fill(255);
  buffers.of = model;
  model.solids.forEach(([, , points, triangles], solid) => {
    const p = projected(points, view);
    for (let i = 0; i < triangles.length; i += 3) fillTriangle(p, 3 * triangles[i], 3 * triangles[i + 1], 3 * triangles[i + 2], solid, buffers);
  });
  const colours = model.solids.map(([, colour]) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16) / 255));
  const differ = (a, b) => solids[a] !== solids[b] || Math.abs(shades[a] - shades[b]) > 14 || Math.abs(near[2 * a - b] + near[b] - 2 * near[a]) > 12;
  for (let at = width; at < size - width; at++) {
    if (solids[at] < 0) continue;
    const edge = differ(at, at + 1) || differ(at, at + width) || solids[at - 1] < 0 || solids[at - width] < 0;
    const shade = edge ? 90 : shades[at], colour = colours[solids[at]];
    for (let channel = 0; channel < 3; channel++) pixels[4 * at + channel] = shade * colour[channel];
  }
  pen.putImageData(image, 0, 0);
}

// A piece of a distress is drawn in full unless the structure lies before it.
function drawMarks(pen, model, view) {
  const { width, height, near } = buffers, slack = 4 + view.scale * model.radius / 250;
  pen.lineCap = pen.lineJoin = "round";
  for (const [colour, lines] of model.marks) {
    const paths = [new Path2D(), new Path2D()];
    let reach = 0, first;
    for (const line of lines) {
      const p = projected(line, view);
      first ??= p;
      for (let i = 0; i < p.length; i += 3) {
        const j = Math.min(i + 3, p.length - 3), [x, y, z] = [0, 1, 2].map((axis) => (p[i + axis] + p[j + axis]) / 2);
        const path = paths[+(x >= 0 && x < width && y >= 0 && y < height && near[Math.round(y) * width + Math.round(x)] > z + slack)];
        path.moveTo(p[i], p[i + 1]);
        path.lineTo(p[j] + 0.01, p[j + 1]);
        reach = Math.max(reach, Math.hypot(p[i] - first[0], p[i + 1] - first[1]));
      }
    }
    const thick = reach < 6 ? 9 : 3.5, [shown, hidden] = paths;
    for (const [path, ink, lineWidth, globalAlpha] of [[hidden, colour, thick, 0.25], [shown, "#fff", thick + 4, 1], [shown, colour, thick, 1]]) {
      Object.assign(pen, { strokeStyle: ink, lineWidth, globalAlpha }).stroke(path);
    }
  }
  pen.globalAlpha = 1;
}

for (const figure of document.querySelectorAll("figure.model")) {
  const canvas = figure.querySelector("canvas"), pen = canvas.getContext("2d"), { width, height } = canvas;
  const model = JSON.parse(figure.querySelector("script").textContent), status = figure.querySelector(".picked"), help = status.textContent;
  let view, waiting = false;
  const draw = () => { waiting = false; drawSolids(pen, model, view); drawMarks(pen, model, view); };
  const redraw = () => { if (!waiting) requestAnimationFrame(draw); waiting = true; };
  const look = ([turn, tilt]) => {
    view = { turn, tilt, scale: 1, x: 0, y: 0 };
    const low = [Infinity, Infinity], high = [-Infinity, -Infinity];
    for (const [, , points] of model.solids) projected(points, view).forEach((value, i) => {
      if (i % 3 < 2) { low[i % 3] = Math.min(low[i % 3], value); high[i % 3] = Math.max(high[i % 3], value); }
    });
    view.scale = 0.9 * Math.min(width / (high[0] - low[0]), height / (high[1] - low[1]));
    view.x = (width - view.scale * (low[0] + high[0])) / 2;
    view.y = (height - view.scale * (low[1] + high[1])) / 2;
  };
  const turnBy = (x, y) => {
    view.turn += x / 200;
    view.tilt = Math.max(-Math.PI / 2, Math.min(Math.PI / 2, view.tilt + y / 200));
    redraw();
  };
  const zoomBy = (factor) => {
    view.scale *= factor;
    view.x = width / 2 + (view.x - width / 2) * factor;
    view.y = height / 2 + (view.y - height / 2) * factor;
    redraw();
  };
  onZoom(canvas, zoomBy);
  onDrag(canvas, (x, y, event) => {
    if (!event.shiftKey) return turnBy(x, y);
    view.x += x * width / canvas.clientWidth;
    view.y += y * width / canvas.clientWidth;
    redraw();
  });
  canvas.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] }[event.key];
    if (step) { event.preventDefault(); turnBy(...step); }
  });
  canvas.addEventListener("pointermove", (event) => {
    if (buffers.of !== model) draw();
    const [x, y] = [event.offsetX, event.offsetY].map((value) => Math.floor(value * width / canvas.clientWidth));
    status.textContent = model.solids[buffers.solids[y * width + x]]?.[0] ?? help;
  });
  for (const button of figure.querySelectorAll("button")) button.addEventListener("click", () => {
    if (button.dataset.view) look(VIEWS[button.dataset.view]);
    zoomBy(+(button.dataset.zoom ?? 1));
  });
  look(VIEWS.above);
  draw();
}
