// The entry point. The page paints what Python describes, and reports gestures.
import "./card.css";
import { render } from "preact";
import { Graph } from "./canvas/graph";
import { HeatMap } from "./canvas/heat-map";
import { CustomBlock } from "./custom";
import { restoreHearing } from "./hearing";
import { shareKeys } from "./keys";
import {
  type Connection,
  ConnectionContext,
  type Send,
  useConnection,
  useMessage,
  usePage,
} from "./messages";
import { Panel } from "./panel/panel";
import { useReadyToSave } from "./saving";
import { GESTURE_SENT } from "./silence";
import { HeightGrip } from "./sizing";
import { Toolbar } from "./toolbar";
import { isLastTouched, trackTouches } from "./touched";
import { unpacked } from "./unpacking";

function Scene() {
  const scene = usePage("scene");
  switch (scene?.kind) {
    case "graph":
      return <Graph scene={unpacked(scene)} />;
    case "grid":
      return <HeatMap scene={scene} />;
    case "custom":
      return (
        <div class="pgm-custom-scene">
          <CustomBlock {...scene} />
        </div>
      );
    default:
      return null;
  }
}

// One vnode for good, so that a change of the frame alone does not repaint the scene.
const SCENE = <Scene />;

function Card() {
  const { root } = useConnection();
  const frame = usePage("frame");
  const snapshot = usePage("snapshot");
  useMessage("download", ({ filename, mime }, [content]) => {
    // Every view of the card hears this, and only the one in use should act.
    if (!isLastTouched(root)) return;
    const href = URL.createObjectURL(new Blob([content], { type: mime }));
    Object.assign(document.createElement("a"), { href, download: filename }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
  useReadyToSave();
  if (!frame) return null;
  return (
    <>
      <style>{`${snapshot}, .jp-OutputArea-child:has(> * > ${snapshot}) { display: none !important }`}</style>
      <Toolbar frame={frame} />
      <div class="pgm-body">
        {SCENE}
        {frame.open !== null && <Panel key={frame.open} title={frame.open} />}
      </div>
      <HeightGrip />
    </>
  );
}

export default {
  initialize({ model }: Pick<Connection, "model">) {
    restoreHearing(model).catch(console.warn);
  },
  render({ model, host, el }: Pick<Connection, "model" | "host"> & { el: HTMLElement }) {
    const root = el.appendChild(document.createElement("div"));
    root.className = "pgm-card";
    shareKeys(root);
    trackTouches(root);
    const send: Send = (gesture, payload = {}, buffers) => {
      // Nobody waits for an answer to what the page reports unasked.
      if (gesture !== "report_frame") root.dispatchEvent(new Event(GESTURE_SENT));
      try {
        model.send({ gesture, payload }, undefined, buffers);
      } catch (error) {
        // Sending throws once the kernel is gone, which `Silence` tells the user.
        console.warn(error);
      }
    };
    render(
      <ConnectionContext.Provider value={{ model, host, root, send }}>
        <Card />
      </ConnectionContext.Provider>,
      root,
    );
    return () => {
      render(null, root);
      root.remove();
    };
  },
};
