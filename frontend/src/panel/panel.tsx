import { useConnection, usePage } from "../messages";
import type { Frame } from "../state";
import { BlockList } from "./blocks";
import { moveFocus } from "./popover";

/** A click on the open tab closes the panel. */
export function Tabs({ frame: { tabs, open } }: { frame: Frame }) {
  const { send } = useConnection();
  if (!tabs.length) return null;
  return (
    <div
      class="pgm-tabs"
      role="tablist"
      aria-label="Panel"
      onKeyDown={(event) => moveFocus(event, "ArrowLeft", "ArrowRight")}
    >
      {tabs.map((title) => (
        <button
          key={title}
          type="button"
          role="tab"
          class="pgm-tab"
          aria-selected={title === open}
          tabIndex={title === (open ?? tabs[0]) ? 0 : -1}
          onClick={() => send("tab", { title: title === open ? null : title })}
        >
          {title}
        </button>
      ))}
    </div>
  );
}

export function Panel({ title }: { title: string }) {
  const blocks = usePage("panel");
  return (
    <div class="pgm-panel">
      <div class="pgm-panel-content" role="tabpanel" aria-label={title} tabIndex={0}>
        <BlockList blocks={blocks ?? []} />
      </div>
    </div>
  );
}
