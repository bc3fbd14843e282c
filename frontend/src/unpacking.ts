import type { GraphScene, PackedGraph } from "./state";

// The canvas tells scenes apart by identity, so each is unpacked once.
const known = new WeakMap<PackedGraph, GraphScene>();

export function unpacked(packed: PackedGraph): GraphScene {
  if (!known.has(packed)) {
    const nodes = packed.nodes.map(({ form, ...own }) => ({ ...packed.nodeForms[form], ...own }));
    const edges = Array.from({ length: packed.edges.length / 3 }, (_, index) => {
      const [source, target, form] = packed.edges.slice(3 * index, 3 * index + 3);
      return { ...packed.edgeForms[form], source, target };
    });
    known.set(packed, { kind: "graph", nodes, edges });
  }
  return known.get(packed)!;
}
