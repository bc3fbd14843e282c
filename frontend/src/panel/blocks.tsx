import type { ComponentType } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { CustomBlock } from "../custom";
import { useLibrary } from "../libraries";
import { useConnection } from "../messages";
import type { Block, Blocks } from "../state";
import { Button, Entry, NumberInput, Select, Toggle, Upload } from "./controls";
import { Plot } from "./plot";
import { Popup } from "./popover";

function Text({ text, style, help }: Blocks["Text"]) {
  return (
    <div class={`pgm-text pgm-text-${style}`} title={help || undefined}>
      {text}
    </div>
  );
}

function Formula({ tex }: Blocks["Formula"]) {
  const katex = useLibrary<typeof import("../katex")>("katex");
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => {
    // Only inline formulas wrap.
    katex?.render(`\\displaystyle ${tex}`, element.current!, {
      throwOnError: false,
      strict: false,
    });
  }, [katex, tex]);
  return <div class="pgm-formula" ref={element} tabIndex={0} />;
}

function Table({ columns, rows, caption, labels, lit }: Blocks["Table"]) {
  const kind = (column: number) => (column < labels ? "pgm-label" : undefined);
  return (
    <div class="pgm-table" tabIndex={0}>
      <table>
        {caption && <caption>{caption}</caption>}
        <thead>
          <tr>
            {columns.map((name, at) =>
              name === "" ? (
                <td />
              ) : (
                <th scope="col" class={kind(at)}>
                  {name}
                </th>
              ),
            )}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr class={lit.includes(index) ? "pgm-lit" : undefined}>
              {row.map((cell, at) =>
                at < labels ? (
                  <th scope="row" class="pgm-label">
                    {cell}
                  </th>
                ) : (
                  <td>{cell}</td>
                ),
              )}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function PlotBlock({ figure, height, id }: Blocks["Plot"]) {
  const { send } = useConnection();
  const onClick = id ? (point: object) => send("control", { id, arguments: [point] }) : undefined;
  return <Plot {...{ figure, height, onClick }} />;
}

function Row({ blocks }: Blocks["Row"]) {
  return (
    <div class="pgm-row">
      <BlockList blocks={blocks} />
    </div>
  );
}

export function BlockList({ blocks }: { blocks: Block[] }) {
  const painters: { [Kind in keyof Blocks]: ComponentType<Blocks[Kind]> } = {
    Text,
    Formula,
    Table,
    Row,
    Popup,
    Button,
    Select,
    Toggle,
    Entry,
    Upload,
    Plot: PlotBlock,
    Custom: CustomBlock,
    Number: NumberInput,
  };
  // A block keeps its element, and so its focus, while others come and go around it.
  const seen = new Map<string, number>();
  return (
    <>
      {blocks.map((block) => {
        const name = block.kind + ("label" in block && block.kind !== "Button" ? block.label : "");
        seen.set(name, (seen.get(name) ?? 0) + 1);
        const Painter = painters[block.kind] as ComponentType<Block>;
        return <Painter key={`${name}/${seen.get(name)}`} {...block} />;
      })}
    </>
  );
}
