import { formatShort, say } from './dom.js';
import type { Notice } from './notice.js';
import type { Pane } from './pane.js';

/** Beyond it, an error in pixels means nothing to the eye. */
const LARGEST_TOLD_ERROR = 100;

function shortageIn(panes: readonly Pane[]): string {
  const inUse = Math.max(...panes.map(({ model }) => model.pixelErrorInUse));
  if (inUse <= panes[0].model.pixelError) return '';
  const effect = inUse > LARGEST_TOLD_ERROR ? 'only a rough shape fits' : `the error is up to ${formatShort(inUse)} px`;
  return `Memory is short: ${effect}. Raise ?memory= in the address, in MiB.`;
}

/** Tells what is loading, lacking or failing. Returns whether the picture is final. */
export function showState(panes: readonly Pane[], notice: Notice, contextLost: boolean): boolean {
  const failures = panes.map(({ failure }) => failure).filter(Boolean);
  const settled = !contextLost && panes.every((pane) => pane.settled);
  notice.show(contextLost ? 'The browser has taken the graphics away, and may give them back.' : failures.join('\n'));
  say('status', '');
  say('activity', settled ? '' : contextLost || failures.length > 0 ? 'waiting…' : 'sharpening…');
  if (settled) say('shortage', shortageIn(panes));
  document.body.ariaBusy = String(!settled);
  return settled;
}
