/** Indents rows under their header. Python's rules would pull an `else:` row out of its table. */

import { indentService } from "@codemirror/language";
import type { Extension } from "@codemirror/state";

import type { MagicLine } from "./cells";
import { opensRows } from "./tokens";

export function indentation(magicLine: MagicLine): Extension {
  return indentService.of((context, position) => {
    if (!magicLine(context.state.doc)) return undefined;
    const { text } = context.lineAt(position, -1);
    const isBelowHeader =
      context.simulatedBreak !== null && opensRows(text) && /[:：]\s*(#.*)?$/.test(text);
    return context.lineIndent(position, -1) + (isBelowHeader ? context.unit : 0);
  });
}
