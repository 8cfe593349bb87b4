import { type Vector2, Vector3 } from 'three';
import type { Targets } from './gestures.js';
import type { Navigation } from './navigation.js';

/** By the keys' places on the board. */
type Steps = Partial<Record<string, Vector3>>;

const MOVES: Steps = {
  KeyW: new Vector3(0, 0, -1),
  KeyS: new Vector3(0, 0, 1),
  KeyA: new Vector3(-1, 0, 0),
  KeyD: new Vector3(1, 0, 0),
  KeyQ: new Vector3(0, -1, 0),
  KeyE: new Vector3(0, 1, 0),
};
const TURNS: Steps = {
  ArrowLeft: new Vector3(-1, 0),
  ArrowRight: new Vector3(1, 0),
  ArrowUp: new Vector3(0, -1),
  ArrowDown: new Vector3(0, 1),
};
// All for a second.
const REACHES = 0.3;
const RADIANS = 1.2;
const ZOOMS = 1.5;
const HASTE = 4;

function sumOf(steps: Steps, codes: ReadonlySet<string>): Vector3 {
  const sum = new Vector3();
  for (const code of codes) sum.add(steps[code] ?? new Vector3());
  return sum;
}

/** Moves the camera by keyboard, about the middle of the first pane. */
export class Keys {
  private readonly held = new Set<string>();
  /** Since the last frame, so that the briefest press counts too. */
  private readonly pressed = new Set<string>();
  private hurried = false;

  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly navigation: Navigation,
    private readonly targets: Targets,
    private readonly middle: () => Vector2,
  ) {
    addEventListener('keydown', (event) => this.press(event));
    addEventListener('keyup', (event) => {
      this.hurried = event.shiftKey;
      this.held.delete(event.code);
    });
    addEventListener('blur', () => this.held.clear());
  }

  advance(seconds: number): void {
    const { navigation, held, pressed } = this;
    if (held.size + pressed.size === 0) return;
    const time = seconds * (this.hurried ? HASTE : 1);
    const codes = new Set([...held, ...pressed]);
    const move = sumOf(MOVES, codes).multiplyScalar(time);
    const turn = sumOf(TURNS, codes).multiplyScalar(RADIANS * time);
    pressed.clear();
    navigation.turn(turn.x, turn.y);
    if (!navigation.flying && move.z !== 0) {
      navigation.zoom(this.targets.aim(this.middle()), Math.exp(ZOOMS * move.z));
      move.z = 0;
    }
    navigation.travel(move.multiplyScalar(REACHES));
  }

  private press(event: KeyboardEvent): void {
    const { code, target } = event;
    this.hurried = event.shiftKey;
    // While these are down, some systems send no keyup.
    if (event.ctrlKey || event.metaKey || event.altKey) return this.held.clear();
    const isFree = target === this.canvas || target === document.body;
    if (isFree && event.key === 'Enter' && !event.repeat) this.targets.tap(this.middle());
    // A control keeps its arrows, and a number its exponent.
    const isExponent = target instanceof HTMLInputElement && target.step === 'any' && event.key === 'e';
    const moves = MOVES[code] && (isFree || (this.navigation.flying && !isExponent));
    if (!moves && !(isFree && TURNS[code])) return;
    event.preventDefault();
    this.held.add(code);
    this.pressed.add(code);
  }
}
