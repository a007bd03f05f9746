import type { Point } from '@dagrejs/dagre';
import { useMemo, useState } from 'preact/hooks';
import type { RunPage } from '../../src/service/run-page.ts';
import { type Arrow, type Box, type Drawing, inset, isPhase, layOut, lineHeight } from './layout.ts';
import { inWords, Section, toneOf } from './parts.tsx';

const margin = 4;

export function Chart({ page }: { page: RunPage }) {
  const [withLabels, setWithLabels] = useState(false);
  // A run's chart is fixed when it starts.
  const drawing = useMemo(() => layOut(page.graph, withLabels), [withLabels]);
  const width = drawing.width + 2 * margin;
  const active = page.phases.filter(({ status }) => status === 'in_progress').map(({ id }) => id);
  const description = page.phases.map(({ id, status }) => `${id}: ${inWords(status)}`).join(', ');
  return (
    <Section title="Chart" gist={active.join(', ')} isOpen>
      <div class={withLabels ? 'chart labelled' : 'chart'}>
        <svg
          role="img"
          aria-label={description}
          width={width}
          viewBox={`${-margin} ${-margin} ${width} ${drawing.height + 2 * margin}`}
        >
          <marker id="head" viewBox="0 0 6 6" refX="6" refY="3" markerWidth="6" markerHeight="6" orient="auto">
            <path d="M0 0.5L6 3L0 5.5z" />
          </marker>
          <Level drawing={drawing} page={page} />
        </svg>
      </div>
      <label class="faint toggle">
        <input type="checkbox" onChange={({ currentTarget }) => setWithLabels(currentTarget.checked)} /> Show conditions
      </label>
    </Section>
  );
}

function Level({ drawing, page }: { drawing: Drawing; page: RunPage }) {
  return (
    <>
      {drawing.arrows.map((arrow) => (
        <Transition key={arrow.description} arrow={arrow} />
      ))}
      {drawing.boxes.map((box) => (
        <g key={box.node.id} transform={`translate(${box.x} ${box.y})`}>
          {isPhase(box.node) ? <Phase box={box} page={page} /> : <State box={box} page={page} />}
        </g>
      ))}
    </>
  );
}

/** A line from the first point to the last, which bends smoothly near the others. */
function curve(points: Point[]): string {
  const at = ({ x, y }: Point) => `${x.toFixed(1)} ${y.toFixed(1)}`;
  const steps = points.map((point, index) => {
    const next = points[index + 1];
    if (!next) return `L${at(point)}`;
    const halfway = at({ x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 });
    return index === 0 ? `M${at(point)}L${halfway}` : `Q${at(point)} ${halfway}`;
  });
  return steps.join('');
}

function Transition({ arrow: { points, isBack, description, label } }: { arrow: Arrow }) {
  return (
    <g class={isBack ? 'arrow back' : 'arrow'}>
      <title>{description}</title>
      <path d={curve(points)} marker-end="url(#head)" />
      {label?.lines.map((line, index) => (
        <text x={label.x} y={label.y + (index - (label.lines.length - 1) / 2) * lineHeight}>
          {line}
        </text>
      ))}
    </g>
  );
}

const marks = { pending: '○', in_progress: '●', completed: '✓', blocked: '!', skipped: '–' };

function Phase({ box: { node, width, height }, page }: { box: Box; page: RunPage }) {
  const { status = 'pending', visits = 0 } = page.phases.find(({ id }) => id === node.label) ?? {};
  const isHeld = status === 'in_progress' && (page.status === 'paused' || page.question?.phase_id === node.label);
  const role = node.kind === 'phase' ? node.agent : node.kind === 'gate' ? 'gate' : 'you';
  // A gate completes whatever it finds, and a tick would say that the checks passed.
  const isUnmet = node.kind === 'gate' && status === 'completed' && page.evidence?.verdict !== 'passed';
  const look = isUnmet ? 'unmet' : isHeld ? 'blocked' : status;
  return (
    <g class={`node phase ${node.kind} ${look}`} data-phase={node.label} data-status={status}>
      <title>{`${node.label}: ${inWords(status)}`}</title>
      <rect width={width} height={height} rx="6" />
      <text class="mark" x="15" y={height / 2}>
        {isUnmet ? '!' : marks[status]}
      </text>
      <text class="name" x="29" y="13">
        {node.label}
      </text>
      <text class="role" x="29" y="27">
        {[role, visits > 1 && `×${visits}`].filter(Boolean).join(' ')}
      </text>
    </g>
  );
}

function State({ box: { node, width, height, inside }, page }: { box: Box; page: RunPage }) {
  if (inside) {
    return (
      <>
        <g class={`node ${node.kind}`}>
          <rect width={width} height={height} rx="8" />
          <text x={inset.side} y="13">
            {node.kind === 'parallel' ? `${node.label} · in parallel` : node.label}
          </text>
        </g>
        <g transform={`translate(${(width - inside.width) / 2} ${inset.top})`}>
          <Level drawing={inside} page={page} />
        </g>
      </>
    );
  }
  const isEnding = node.kind === 'final' && !node.parent;
  const isReached = isEnding && node.label === page.ending;
  return (
    <g class={`node ${node.kind} ${isReached ? `reached ${toneOf(node.label)}` : ''}`}>
      <title>{node.label}</title>
      <rect width={width} height={height} rx={node.kind === 'final' ? height / 2 : 3} />
      {node.kind === 'final' && !isEnding ? (
        <circle cx={width / 2} cy={height / 2} r="3" />
      ) : (
        <text x={width / 2} y={height / 2}>
          {inWords(node.label)}
        </text>
      )}
    </g>
  );
}
