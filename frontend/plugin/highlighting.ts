/** Colours `%%pgm` cells, in the colours of JupyterLab's theme. */

import { Prec, RangeSetBuilder, type Extension } from "@codemirror/state";
import { Decoration, EditorView, ViewPlugin, type ViewUpdate } from "@codemirror/view";

import { isRemark, type MagicLine } from "./cells";
import { opensRows, tokens, type Kind, type Token } from "./tokens";

const COLOURS: Record<Kind, string> = {
  magic: "meta",
  comment: "comment",
  keyword: "keyword",
  variable: "def",
  state: "string",
  number: "number",
  string: "string",
  operator: "operator",
};

// The cell is still highlighted as Python underneath, in spans inside ours.
const theme = EditorView.baseTheme({
  ".cm-line.pgm-line span": { color: "inherit", fontWeight: "inherit", fontStyle: "inherit" },
  ...Object.fromEntries(
    Object.entries(COLOURS).map(([kind, colour]) => [
      `.cm-line.pgm-line .pgm-${kind}`,
      {
        color: `var(--jp-mirror-editor-${colour}-color)`,
        fontWeight: kind === "keyword" || kind === "operator" ? "bold" : "normal",
        fontStyle: kind === "comment" ? "italic" : "normal",
      },
    ]),
  ),
});

const depth = (line: string) => line.replaceAll("\t", "        ").search(/\S/);

function magicTokens(line: string): Token[] {
  const comment = line.includes("#") ? line.indexOf("#") : line.length;
  return [
    { from: 0, to: comment, kind: "magic" },
    { from: comment, to: line.length, kind: "comment" },
  ];
}

function decorate(view: EditorView, magicLine: MagicLine) {
  const { doc } = view.state;
  const first = magicLine(doc);
  if (!first) return Decoration.none;
  const builder = new RangeSetBuilder<Decoration>();
  let header: string | undefined;
  let [number, start] = [first, doc.line(first).from];
  for (const line of doc.iterLines(first, doc.lineAt(view.viewport.to).number + 1)) {
    const isStatement = !isRemark(line) && (!header || depth(line) <= depth(header));
    if (start + line.length >= view.viewport.from) {
      builder.add(start, start, Decoration.line({ class: "pgm-line" }));
      const above = isStatement ? undefined : header;
      for (const { from, to, kind } of number === first ? magicTokens(line) : tokens(line, above)) {
        const mark = Decoration.mark({ class: `pgm-${kind}` });
        if (from < to) builder.add(start + from, start + to, mark);
      }
    }
    if (isStatement) header = opensRows(line) ? line : undefined;
    [number, start] = [number + 1, start + line.length + 1];
  }
  return builder.finish();
}

export function highlighting(magicLine: MagicLine): Extension {
  const plugin = ViewPlugin.define(
    (view) => ({
      decorations: decorate(view, magicLine),
      update({ docChanged, viewportChanged }: ViewUpdate) {
        if (docChanged || viewportChanged) this.decorations = decorate(view, magicLine);
      },
    }),
    { decorations: (own) => own.decorations },
  );
  return [Prec.lowest(plugin), theme];
}
