// Large scripts come from the kernel in a hidden widget, and are run once for the whole page.
import { useEffect, useState } from "preact/hooks";
import { type Connection, useConnection, usePage } from "./messages";

const GLOBALS = { plotly: "Plotly", katex: "pgmKatex" };
type Name = keyof typeof GLOBALS;

// Each card runs its own copy of this module, so what they share hangs on the window.
const page = window as unknown as Record<string, any>;
const loading: Partial<Record<Name, Promise<unknown>>> = (page.pgmLibraries ??= {});

async function load(name: Name, reference: string, host: Connection["host"]): Promise<unknown> {
  const gzipped = new Blob([(await host.getModel(reference)).get("script")]);
  const text = new Response(gzipped.stream().pipeThrough(new DecompressionStream("gzip")));
  const src = URL.createObjectURL(
    new Blob([await text.text()], { type: "text/javascript;charset=utf-8" }),
  );
  await new Promise((onload, onerror) =>
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror })),
  );
  URL.revokeObjectURL(src);
  return page[GLOBALS[name]];
}

/** The library, once it has loaded. */
export function useLibrary<Library>(name: Name): Library | undefined {
  const { host } = useConnection();
  const reference = usePage("libraries")?.[name];
  const [library, setLibrary] = useState<Library | undefined>(undefined);
  useEffect(() => {
    if (reference) loading[name] ??= load(name, reference, host);
    loading[name]?.then((loaded) => setLibrary(() => loaded as Library));
  }, [name, reference]);
  return library;
}
