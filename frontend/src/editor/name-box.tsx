/** An input for a name: Enter or leaving it confirms, and Escape gives up. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";

interface Props {
  label: string;
  value: string;
  /** The names that others have. */
  taken: readonly unknown[];
  style?: Record<string, string>;
  /** Called once: with the new name, or with undefined where there is none. */
  onDone(name: string | undefined, byKey: boolean): void;
}

export function NameBox({ label, value, taken, style, onDone }: Props) {
  const input = useRef<HTMLInputElement>(null);
  const done = useRef(false);
  const [text, setText] = useState(value);
  const isTaken = (name: string) => name !== value && taken.includes(name);

  useLayoutEffect(() => {
    input.current!.focus({ preventScroll: true });
    input.current!.select();
  }, []);

  function finish(name: string, byKey: boolean) {
    if (done.current) return;
    done.current = true;
    onDone(name && name !== value && !isTaken(name) ? name : undefined, byKey);
  }

  return (
    <span class="pgm-name-box" style={style}>
      <input
        ref={input}
        aria-label={label}
        aria-invalid={isTaken(text.trim())}
        defaultValue={value}
        size={Math.max(6, text.length + 1)}
        autocomplete="off"
        spellcheck={false}
        onInput={({ currentTarget }) => setText(currentTarget.value)}
        onBlur={({ currentTarget }) => finish(currentTarget.value.trim(), false)}
        onKeyDown={(event) => {
          event.stopPropagation();
          const name = event.currentTarget.value.trim();
          if (event.isComposing || (event.key !== "Enter" && event.key !== "Escape")) return;
          event.preventDefault();
          if (event.key === "Escape") finish("", true);
          else if (!isTaken(name)) finish(name, true);
        }}
      />
      {isTaken(text.trim()) && <span role="alert">That name is taken.</span>}
    </span>
  );
}
