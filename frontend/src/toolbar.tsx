// The rows above the scene. The first two are always there, and their groups never change places.
import { useLayoutEffect, useRef } from "preact/hooks";
import { useConnection, usePage } from "./messages";
import { BlockList } from "./panel/blocks";
import { Tabs } from "./panel/tabs";
import { Search } from "./search";
import { Silence } from "./silence";
import { FullScreen } from "./sizing";
import type { Block, Frame, ToolbarGroup } from "./state";

function Group({ name, blocks }: { name: ToolbarGroup; blocks: Block[] }) {
  if (!blocks.length) return null;
  return (
    <div class={`pgm-group pgm-group-${name}`}>
      <BlockList blocks={blocks} />
    </div>
  );
}

/** While the pointer is on the scene, a message that comes lies over it and does not push it. */
function Messages({ banners }: Pick<Frame, "banners">) {
  const { root } = useConnection();
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const element = ref.current!;
    const hold = (held: boolean) => {
      element.style.height = held ? `${element.getBoundingClientRect().height}px` : "";
      element.classList.toggle("pgm-held", held);
    };
    const follow = ({ target, clientY, buttons }: PointerEvent) => {
      if (buttons) return;
      const below = clientY > element.firstElementChild!.getBoundingClientRect().bottom;
      const held = below && (target as Element).closest(".pgm-body") !== null;
      if (held !== element.classList.contains("pgm-held")) hold(held);
    };
    root.addEventListener("pointermove", follow);
    root.addEventListener("pointerleave", () => hold(false));
  }, [root]);
  return (
    <div class="pgm-messages" ref={ref}>
      <div>
        <Silence />
        {banners.map(({ text, tone, actions }) => (
          <div class={`pgm-bar pgm-banner pgm-${tone}`} role={tone === "error" ? "alert" : "status"}>
            <span class="pgm-banner-text">{text}</span>
            <div class="pgm-actions">
              <BlockList blocks={actions} />
            </div>
          </div>
        ))}
      </div>
    </div>
  );
}

function Controls() {
  const controls = usePage("controls") ?? [];
  const group = (name: ToolbarGroup) => (
    <Group name={name} blocks={controls.filter((block) => ("group" in block ? block.group : "run") === name)} />
  );
  return (
    <div class="pgm-bar pgm-toolbar" role="group" aria-label="Toolbar">
      {group("mode")}
      {group("run")}
      <div class="pgm-group pgm-menus">
        {group("view")}
        {group("file")}
      </div>
      <div class="pgm-group pgm-corner">
        <Search />
        <FullScreen />
      </div>
    </div>
  );
}

// One vnode for good, so that an answer does not repaint this row.
const CONTROLS = <Controls />;

export function Toolbar({ frame }: { frame: Frame }) {
  const { question, tools, status, badge, banners } = frame;
  return (
    <>
      {CONTROLS}
      <div class={`pgm-bar pgm-status${badge?.tone === "busy" ? " pgm-busy-status" : ""}`}>
        <Group name="question" blocks={question} />
        {badge && (
          <span
            class={`pgm-badge pgm-${badge.tone}`}
            data-role="badge"
            title={badge.help}
            role="status"
            aria-live={badge.tone === "busy" ? "off" : "polite"}
          >
            {badge.text}
          </span>
        )}
        <div class="pgm-readouts">
          <BlockList blocks={status} />
        </div>
        <Tabs frame={frame} />
      </div>
      {tools.length > 0 && (
        <div class="pgm-bar pgm-tools" role="group" aria-label="Tools">
          <BlockList blocks={tools} />
        </div>
      )}
      <Messages banners={banners} />
    </>
  );
}
