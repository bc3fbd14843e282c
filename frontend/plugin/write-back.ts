/** Rewrites the cell whose output holds a widget, unless the user has changed that cell. */

import type { INotebookTracker } from "@jupyterlab/notebook";

import type { Answer, WriteBack } from "./protocol";

export function writeBack(notebooks: INotebookTracker, from: Node, request: WriteBack): Answer {
  // Neither the active cell nor a remembered id will do: cells are moved, copied and deleted.
  const panel = notebooks.find((notebook) => notebook.node.contains(from));
  const cell = panel?.content.widgets.find((own) => own.node.contains(from));
  if (cell?.model?.type !== "code") return { outcome: "no-cell" };
  const shared = cell.model.sharedModel;
  const found = shared.getSource();
  if (found !== request.source) {
    if (![request.expected].flat().includes(found)) return { outcome: "changed", found };
    if (cell.readOnly || shared.getMetadata("editable") === false) {
      return { outcome: "read-only", found };
    }
    shared.updateSource(...difference(found, request.source));
  }
  return { outcome: "written", found };
}

/** One span of whole lines, so that cursors elsewhere stay and no character is cut in two. */
function difference(before: string, after: string): [number, number, string] {
  const [old, next] = [before.split(/(?<=\n)/), after.split(/(?<=\n)/)];
  const most = Math.min(old.length, next.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === next[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === next.at(-1 - tail)) tail++;
  return [
    old.slice(0, head).join("").length,
    old.slice(0, old.length - tail).join("").length,
    next.slice(head, next.length - tail).join(""),
  ];
}
