// A lane's curves. Dragging across them zooms; on an emitted variable, a click observes a number.
import { useState } from "preact/hooks";
import type { Send } from "../messages";
import { type ChartData, percent, shares, STRETCHED, type TimelineData, UNIT } from "./data";

const LEAST_DRAG = 0.01;
// A click within this share of the height from an observation retracts it.
const NEAR = 0.05;

interface Props {
  variable: string;
  chart: ChartData;
  data: TimelineData;
  send: Send;
}

export function Chart({ variable, chart, data, send }: Props) {
  const [drag, setDrag] = useState<[number, number] | null>(null);
  const stepAt = (share: number) => data.start + share * (data.stop - data.start);
  const longest = Math.max(7, ...chart.ticks.map(({ label }) => label.length));

  function release(event: PointerEvent) {
    if (!drag) return;
    setDrag(null);
    const [across, down] = shares(event);
    const [from, to] = [Math.min(drag[0], across), Math.max(drag[0], across)];
    if (to - from > LEAST_DRAG) return send("view", { start: stepAt(from), stop: stepAt(to) });
    if (!chart.input) return;
    const step = Math.floor(stepAt(across));
    if (data.stop - data.start > (event.currentTarget as Element).clientWidth / 2)
      return send("view", { start: step - 50, stop: step + 50 });
    const { part, low, high } = chart.input;
    const decimals = Math.min(Math.max(0, 2 - Math.floor(Math.log10(high - low))), 100);
    const value = Number((high - down * (high - low)).toFixed(decimals));
    send("measure", { variable, step, part, value, near: NEAR * (high - low) });
  }

  return (
    <>
      <div class="pgm-time-scale" aria-hidden="true" style={{ minWidth: `${longest}ch` }}>
        {chart.ticks.map(({ at, label }) => <span style={{ top: percent(at) }}>{label}</span>)}
      </div>
      <div class={`pgm-time-chart ${chart.input ? "pgm-time-input" : ""}`} data-role="chart"
        title={chart.input ? "Click to observe a value, or a dot to retract it. Drag to zoom." : "Drag to zoom."}
        onPointerDown={(event) => {
          if (event.button) return;
          event.currentTarget.setPointerCapture(event.pointerId);
          setDrag([shares(event)[0], shares(event)[0]]);
        }}
        onPointerMove={(event) => drag && setDrag([drag[0], shares(event)[0]])}
        onPointerUp={release} onPointerCancel={() => setDrag(null)}>
        <svg {...STRETCHED} role="img" aria-label={`${variable} over time`}>
          <rect class="pgm-time-future" x={data.future} width={UNIT - data.future} height={UNIT} />
          {chart.ticks.map(({ at }) => <path class="pgm-time-rule" d={`M0,${at}h${UNIT}`} />)}
          {chart.shapes.map(({ kind, style, colour, d }) => (
            <path class={`pgm-time-${style} pgm-time-answer`} data-curve={kind} d={d} style={{ "--colour": colour }} />
          ))}
          {drag && <rect class="pgm-time-drag" x={UNIT * Math.min(...drag)} width={UNIT * Math.abs(drag[1] - drag[0])} height={UNIT} />}
        </svg>
        <span class="pgm-time-caption">{chart.label}</span>
      </div>
      {chart.input && <Entry variable={variable} part={chart.input.part} data={data} send={send} />}
    </>
  );
}

/** The keyboard's way, and the exact way, to observe a number. */
function Entry({ variable, part, data, send }: { variable: string; part: number; data: TimelineData; send: Send }) {
  function submit(event: SubmitEvent) {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const value = form.get("value") === "" ? null : Number(form.get("value"));
    const step = data.times ? String(form.get("step")) : Number(form.get("step"));
    send("measure", { variable, part, step, value, near: -1 });
  }
  return (
    <form class="pgm-time-entry pgm-row" onSubmit={submit}>
      {data.times ? (
        <label class="pgm-field">At <input name="step" type="text" aria-label={`At ${data.axis}`} placeholder={data.times[0]}
          style={{ width: `${Math.min(data.times[0].length, 30) + 4}ch` }} required /></label>
      ) : (
        <label class="pgm-field">At step <input name="step" type="number" min={0} max={data.total - 1} required /></label>
      )}
      <label class="pgm-field">observe <input name="value" type="number" step="any" placeholder="nothing" /></label>
      <button class="pgm-button">Set</button>
    </form>
  );
}
