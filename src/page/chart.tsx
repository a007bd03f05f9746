import type { ElkPoint as Point } from 'elkjs';
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { RunPage } from '../service/run-page.ts';
import { inWords } from '../wording.ts';
import { type Arrow, type Box, type Drawing, inset, isPhase, layOut, lineHeight } from './layout.ts';
import { Problem, Section, toneOf } from './parts.tsx';
import { useLoaded } from './requests.ts';

const margin = 4;

export function Chart({ page, isOpen }: { page: RunPage; isOpen: boolean }) {
  const [withLabels, setWithLabels] = useState(false);
  const look = withLabels ? 'labelled' : 'plain';
  const active = page.phases.filter(({ status }) => status === 'in_progress').map(({ id }) => id);
  const description = page.phases.map(({ id, status }) => `${id}: ${inWords(status)}`).join(', ');
  return (
    <Section title="Chart" gist={active.join(', ')} isOpen={isOpen}>
      <Picture layOut={() => layOut(page.graph, withLabels)} version={look} look={look} description={description}>
        {(box) => <Node box={box} page={page} />}
      </Picture>
      <label class="faint toggle">
        <input type="checkbox" checked={withLabels} onChange={() => setWithLabels(!withLabels)} /> Show conditions
      </label>
    </Section>
  );
}

interface PictureProps {
  layOut(): Promise<Drawing>;
  /** It is laid out again when this changes. */
  version: string;
  look: 'plain' | 'labelled' | 'tasks';
  description: string;
  /** Draws one box, from its own top left corner. */
  children(box: Box): ComponentChildren;
}

export function Picture({ layOut, version, look, description, children }: PictureProps) {
  const { value: drawing, problem } = useLoaded(layOut, version);
  if (!drawing) return <Problem text={problem} />;
  const width = drawing.width + 2 * margin;
  return (
    <div class={`chart ${look}`}>
      <svg
        role={look === 'tasks' ? 'group' : 'img'}
        aria-label={description}
        width={width}
        viewBox={`${-margin} ${-margin} ${width} ${drawing.height + 2 * margin}`}
      >
        <marker id="head" viewBox="0 0 6 6" refX="6" refY="3" markerWidth="6" markerHeight="6" orient="auto">
          <path d="M0 0.5L6 3L0 5.5z" />
        </marker>
        <Level drawing={drawing} draw={children} />
      </svg>
    </div>
  );
}

function Level({ drawing, draw }: { drawing: Drawing; draw: PictureProps['children'] }) {
  return (
    <>
      {drawing.arrows.map((arrow) => (
        <Transition key={arrow.description} arrow={arrow} />
      ))}
      {drawing.boxes.map((box) => (
        <g key={box.node.id} transform={`translate(${box.x} ${box.y})`}>
          {draw(box)}
        </g>
      ))}
    </>
  );
}

function Node({ box, page }: { box: Box; page: RunPage }) {
  return isPhase(box.node) ? <Phase box={box} page={page} /> : <State box={box} page={page} />;
}

/** A line through the points, with rounded corners. */
function curve(points: Point[]): string {
  const near = (corner: Point, other: Point) => {
    const share = Math.min(0.5, 5 / Math.hypot(other.x - corner.x, other.y - corner.y));
    return `${corner.x + (other.x - corner.x) * share} ${corner.y + (other.y - corner.y) * share}`;
  };
  const steps = points.map((point, index) => {
    const [before, after] = [points[index - 1], points[index + 1]];
    const at = `${point.x} ${point.y}`;
    if (!before) return `M${at}`;
    return after ? `L${near(point, before)}Q${at} ${near(point, after)}` : `L${at}`;
  });
  return steps.join('');
}

function Transition({ arrow: { points, isBack, description, lines, labelAt } }: { arrow: Arrow }) {
  return (
    <g class={isBack ? 'arrow back' : 'arrow'}>
      <title>{description}</title>
      <path d={curve(points)} marker-end="url(#head)" />
      {lines.map((line, index) => (
        <text x={labelAt.x} y={labelAt.y + (index + 0.5) * lineHeight}>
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
          <Level drawing={inside} draw={(box) => <Node box={box} page={page} />} />
        </g>
      </>
    );
  }
  const isEnding = node.kind === 'final' && !node.parent;
  const isReached = isEnding && node.label === (page.ending === 'accepted' ? 'needs_review' : page.ending);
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
