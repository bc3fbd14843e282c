/** Keeps the picture under each widget true in the notebook's file. */

import type { ICodeCellModel } from "@jupyterlab/cells";
import type { NotebookPanel } from "@jupyterlab/notebook";

import { BEFORE_SAVE } from "./protocol";

type Context = NotebookPanel["context"];

// A kernel that is busy with a cell, or has been restarted, does not answer.
const PATIENCE_MS = 4000;
// How every snapshot's data URL ends: see pgm_widgets/views/outputs.py.
const SNAPSHOT = 'img[src$="AAAAFHRFWHRTb2Z0d2FyZQBwZ21fd2lkZ2V0c5KCoX4AAAAASUVORK5CYII="]';

const kept = new WeakSet<Context>();

/** Where its kernel is gone, Lab puts a bare "model not found" in a widget's place. */
export function styleOutputs(): void {
  const missing = ".jp-OutputArea-child:has(> .jupyter-widgets):not(:has(.jupyter-widgets *))";
  // Until the pointer comes, plotly shows a figure's PNG pixel for pixel, and ours are twice the size.
  const still = ".jp-RenderedPlotly > .plot-img";
  const textContent = `
    ${missing}:has(+ * ${SNAPSHOT}) { display: none }
    ${still} { max-width: 100% }
    ${still}:is(${SNAPSHOT}) { zoom: 0.5 }`;
  document.head.append(Object.assign(document.createElement("style"), { textContent }));
}

export function keepSnapshots(context: Context): void {
  if (kept.has(context)) return;
  kept.add(context);
  context.sessionContext.iopubMessage.connect((_, { header, content }) => {
    if (header.msg_type === "update_display_data") refresh(context, content);
  });
  // Lab has no hook that a save would wait for.
  const save = context.save.bind(context);
  context.save = () => widgetsReady().then(save);
  const saveAs = context.saveAs.bind(context);
  context.saveAs = () => widgetsReady().then(saveAs);
}

async function widgetsReady(): Promise<void> {
  const detail: Promise<void>[] = [];
  document.dispatchEvent(new CustomEvent(BEFORE_SAVE, { detail }));
  await Promise.race([Promise.all(detail), new Promise((done) => setTimeout(done, PATIENCE_MS))]);
}

const nameIn = (metadata: any): string | undefined => metadata?.pgm_widgets?.name;

/** Lab itself refreshes only the outputs that it has seen arrive, and not a reloaded or pasted one. */
function refresh({ model }: Context, { data, metadata }: any): void {
  const name = nameIn(metadata);
  if (!name) return;
  for (const cell of model.cells) {
    if (cell.type !== "code") continue;
    const { outputs } = cell as ICodeCellModel;
    for (let index = 0; index < outputs.length; index++) {
      const output = outputs.get(index);
      const isStale = () => Object.keys(data).some((type) => output.data[type] !== data[type]);
      if (nameIn(output.metadata) === name && isStale())
        outputs.set(index, { output_type: "display_data", data, metadata });
    }
  }
}
