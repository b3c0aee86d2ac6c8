// node measure.mjs FILE.ifc: prints each element's mesh as web-ifc makes it, in the file's axes, as JSON.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const { IfcAPI, IFCBEAM, IFCSLAB, IFCSURFACEFEATURE } = createRequire(import.meta.url)("web-ifc");
const FLOATS_PER_VERTEX = 6; // position, then normal

const api = new IfcAPI();
await api.Init();
const model = api.OpenModel(readFileSync(process.argv[2]));
const meshes = {};
api.StreamAllMeshesWithTypes(model, [IFCSLAB, IFCBEAM, IFCSURFACEFEATURE], (mesh) => {
  const corners = [];
  for (let i = 0; i < mesh.geometries.size(); i++) {
    const { geometryExpressID, flatTransformation: m } = mesh.geometries.get(i);
    const geometry = api.GetGeometry(model, geometryExpressID);
    const vertices = api.GetVertexArray(geometry.GetVertexData(), geometry.GetVertexDataSize());
    for (const index of api.GetIndexArray(geometry.GetIndexData(), geometry.GetIndexDataSize())) {
      const [a, b, c] = vertices.subarray(index * FLOATS_PER_VERTEX);
      const [x, up, south] = [0, 1, 2].map((row) => m[row] * a + m[4 + row] * b + m[8 + row] * c + m[12 + row]);
      corners.push(x, -south, up);
    }
  }
  meshes[api.GetLine(model, mesh.expressID).Name.value] = corners;
});
console.log(JSON.stringify(meshes));
