import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { EditorExtensionRegistry, IEditorExtensionRegistry } from "@jupyterlab/codemirror";
import { INotebookTracker } from "@jupyterlab/notebook";

import { magicLineOf } from "./cells";
import { highlighting } from "./highlighting";
import { indentation } from "./indentation";
import { WRITE_BACK, type WriteBack } from "./protocol";
import { styleOutputs, keepSnapshots } from "./snapshots";
import { writeBack } from "./write-back";

const typingPlugin: JupyterFrontEndPlugin<void> = {
  id: "pgm-widgets-plugin:typing",
  description: "Highlights and indents the model language in %%pgm cells.",
  autoStart: true,
  requires: [IEditorExtensionRegistry],
  activate: (_, extensions: IEditorExtensionRegistry) =>
    extensions.addExtension({
      name: "pgm-widgets-typing",
      factory: ({ model }) =>
        EditorExtensionRegistry.createImmutableExtension(
          [highlighting, indentation].map((extension) => extension(magicLineOf(model))),
        ),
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

const snapshotsPlugin: JupyterFrontEndPlugin<void> = {
  id: "pgm-widgets-plugin:snapshots",
  description: "Saves each widget's picture as the widget stands.",
  autoStart: true,
  requires: [INotebookTracker],
  activate: (_, notebooks: INotebookTracker) => {
    styleOutputs();
    notebooks.widgetAdded.connect((_, { context }) => keepSnapshots(context));
  },
};

export default [typingPlugin, writeBackPlugin, snapshotsPlugin];
