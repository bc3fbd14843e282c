import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { EditorExtensionRegistry, IEditorExtensionRegistry } from "@jupyterlab/codemirror";
import { INotebookTracker } from "@jupyterlab/notebook";

import { highlighting } from "./highlighting";
import { WRITE_BACK, type WriteBack } from "./protocol";
import { writeBack } from "./write-back";

const highlightingPlugin: JupyterFrontEndPlugin<void> = {
  id: "pgm-widgets-plugin:highlighting",
  description: "Highlights the model language in %%pgm cells.",
  autoStart: true,
  requires: [IEditorExtensionRegistry],
  activate: (_, extensions: IEditorExtensionRegistry) =>
    extensions.addExtension({
      name: "pgm-widgets-highlighting",
      factory: ({ model }) =>
        EditorExtensionRegistry.createImmutableExtension(highlighting(() => model.mimeType)),
    }),
};

const writeBackPlugin: JupyterFrontEndPlugin<void> = {
  id: "pgm-widgets-plugin:write-back",
  description: "Rewrites a %%pgm cell when its model is edited in the widget.",
  autoStart: true,
  requires: [INotebookTracker],
  activate: (_, notebooks: INotebookTracker) =>
    document.addEventListener(WRITE_BACK, (event) => {
      const { detail, target } = event as CustomEvent<WriteBack>;
      Object.assign(detail, writeBack(notebooks, target as Node, detail));
    }),
};

export default [highlightingPlugin, writeBackPlugin];
