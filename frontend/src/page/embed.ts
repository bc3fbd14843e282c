// The entry point of embed.js, which unpacks page.js. Every card in a notebook holds it: keep it small.
import { scripts, unpacked } from "./packed";

interface Output {
  /** The class by which a live card hides this. */
  snapshot: string;
  /** Selects the picture that this replaces. */
  picture: string;
  widget: string;
  content: string;
  /** The scripts that it needs, and those of them that this output carries for the document. */
  needs: string[];
  carried: Record<string, string>;
}

const ARRIVED = "pgm-scripts";
const page = window as any;
// Lab gives a widget's output the class "jupyter-widgets" once it knows that the kernel has gone.
const WIDGET = "[data-mime-type='application/vnd.jupyter.widget-view+json']:not(.jupyter-widgets)";
// Of children only: a `:has` that looks deeper is tried again at every change inside a card.
const HIDDEN = `.jp-OutputArea-child:has(> ${WIDGET}) ~ .jp-OutputArea-child:has(> * > .pgm-page) { display: none !important }`;

async function loadPage() {
  for (const [tag, packed] of Object.entries({ style: scripts.style, script: scripts.page }))
    if (packed) document.head.append(Object.assign(document.createElement(tag), { textContent: await unpacked(packed) }));
  return page.pgmPage as typeof import("./page");
}

/** Fill a file of its own, which holds the style sheet as plain text. */
export async function open(content: string, carried: Record<string, string>) {
  Object.assign(scripts, carried);
  return (await loadPage()).open(document.querySelector(".pgm-page")!, content);
}

/** `element` is what Lab gives an output's script. In an exported document, the script has a place. */
export function embed({ snapshot, picture, widget, content, needs, carried }: Output, element: HTMLElement | false) {
  const holder = Object.assign(document.createElement("div"), { className: `pgm-page ${snapshot}` });
  holder.append(Object.assign(document.createElement("style"), { textContent: HIDDEN }));
  if (document.currentScript) document.currentScript.after(holder);
  else if (element) element.append(holder);
  Object.assign(scripts, carried);
  dispatchEvent(new Event(ARRIVED));
  if (!content) return;
  // Jupyter Book and Quarto move pictures into files, where only their place tells them apart.
  const above = [...(holder.closest(".cell")?.querySelectorAll("img:not([src^='data:'])") ?? [])].at(-1);
  above?.classList.add(`${snapshot}-picture`);

  // Beside a card that is live, or loading, the holder is hidden, so it never comes into sight and costs nothing.
  const sight = new IntersectionObserver(
    async (entries) => {
      if (!entries.at(-1)!.isIntersecting) return;
      sight.disconnect();
      await (await (page.pgmPageLoaded ??= loadPage())).embed(holder, content, `:is(${picture}, .${snapshot}-picture)`);
    },
    { rootMargin: "100%" },
  );
  (function start() {
    if (!needs.every((name) => scripts[name])) return addEventListener(ARRIVED, start, { once: true });
    // An export with saved widget state would draw the card as well, with no kernel to answer it.
    for (const view of document.querySelectorAll("script[type='application/vnd.jupyter.widget-view+json']"))
      if (view.textContent.includes(widget)) view.remove();
    sight.observe(holder);
  })();
}
