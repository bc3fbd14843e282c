/** Which editors hold a `%%pgm` cell. */

import type { Text } from "@codemirror/state";

/** The number of a text's `%%pgm` line, or 0 if it is no such cell. */
export type MagicLine = (text: Text) => number;

export const isRemark = (line: string) => /^\s*(#|$)/.test(line);

/** A cell's type can change while its editor lives, so `model` is asked each time. */
export function magicLineOf(model: { mimeType: string }): MagicLine {
  return (text) => {
    if (/markdown|gfm/.test(model.mimeType)) return 0;
    let number = 0;
    for (const line of text.iterLines()) {
      number++;
      if (!isRemark(line)) return /^\s*%%pgm(\s|$)/.test(line) ? number : 0;
    }
    return 0;
  };
}
