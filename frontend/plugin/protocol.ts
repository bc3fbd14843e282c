/** How a widget asks the JupyterLab plugin to rewrite the cell that shows it. */

export const WRITE_BACK = "pgm-widgets:write-back";

export type Outcome = "written" | "changed" | "no-cell" | "read-only";

export interface WriteBack {
  /** The whole text that the cell must hold now, or several that it may hold. */
  expected: string | string[];
  source: string;
  /** Set by the plugin while the event is dispatched. */
  outcome?: Outcome;
}

/** Rewrites the cell around `element`. The outcome is undefined where there is no plugin. */
export function requestWriteBack(
  element: Element,
  expected: string | string[],
  source: string,
): Outcome | undefined {
  const detail: WriteBack = { expected, source };
  element.dispatchEvent(new CustomEvent(WRITE_BACK, { bubbles: true, composed: true, detail }));
  return detail.outcome;
}
